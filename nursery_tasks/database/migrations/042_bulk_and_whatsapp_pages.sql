-- A file of queries, from when it was read until it is queued.
CREATE TABLE leadline.query_uploads (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    content bytea NOT NULL,
    reading jsonb NOT NULL,
    read_at timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX leadline_queries_failed ON public.client_queries (id)
WHERE status = 'auto_error' AND leadline_due_at = 'infinity' AND api_status IS DISTINCT FROM 'Cancelled';

-- A request to link a phone, and what the daemon that holds the instance has to show for it.
CREATE TABLE leadline.pairings (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    instance text NOT NULL UNIQUE,
    phone text,  -- NULL: by QR code
    state text NOT NULL DEFAULT 'running' CHECK (state IN ('running', 'linked', 'failed')),
    text text NOT NULL DEFAULT '',
    qr text NOT NULL DEFAULT '',
    ends_at timestamptz NOT NULL
);

-- What both sides have said in a chat that the admins have. It goes with the handover.
CREATE TABLE leadline.handover_messages (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account_id bigint NOT NULL REFERENCES leadline.handovers ON DELETE CASCADE ON UPDATE CASCADE,
    text text NOT NULL,
    sent_as text,  -- the outbox's message_id; NULL for the person's own
    written_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON leadline.handover_messages (account_id, id);
