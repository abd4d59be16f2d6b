-- What Meta's Cloud API needs: files held for the 24-hour window, and statuses that come by webhook.

ALTER TABLE leadline.outbox
    -- A waiting file that may go only once its recipient has written again.
    ADD COLUMN held boolean NOT NULL DEFAULT false,
    -- When the latest try began. tried_at moves on to its end.
    ADD COLUMN begun_at timestamptz;

-- The furthest that each try is known to have got. Any daemon writes here; the chat side's owner acts on it.
CREATE TABLE leadline.statuses (
    instance text NOT NULL,
    gateway_id text NOT NULL,
    -- Ours, where Meta echoed it.
    message_id text,
    -- 1 sent, 2 failed, 3 delivered. It only rises, so a repeated or overtaken status changes nothing.
    rank smallint NOT NULL,
    -- Cleared once acted on.
    ack jsonb,
    received_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (instance, gateway_id)
);
CREATE INDEX ON leadline.statuses (instance, received_at) WHERE ack IS NOT NULL;
