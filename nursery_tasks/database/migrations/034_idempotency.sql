-- The first answer to each request that came with an Idempotency-Key. It commits with what the request did.
CREATE TABLE leadline.idempotency_keys (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text NOT NULL,
    client_tag text,  -- NULL: the operator's
    fingerprint bytea NOT NULL,
    answer jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON leadline.idempotency_keys (key);
CREATE INDEX ON leadline.idempotency_keys (created_at);
