-- Who may see the console. A row begins as a link, and using the link swaps its digest for that of a cookie.
CREATE TABLE leadline.console_sessions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest bytea NOT NULL UNIQUE,
    asked_from text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    signed_in_at timestamptz,  -- NULL: the link is still unused
    expires_at timestamptz NOT NULL,
    -- What the last action did, until the next page shows it.
    flash text
);

-- The overview reads today's orders.
CREATE INDEX ON leadline.orders (finished_at);
CREATE INDEX ON leadline.orders (delivered_at) WHERE delivered_at IS NOT NULL;
