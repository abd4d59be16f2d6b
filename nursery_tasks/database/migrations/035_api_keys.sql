-- Who may call the API. A key is 256 random bits, so a plain digest is enough to keep it secret.
CREATE TABLE leadline.api_keys (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest bytea NOT NULL UNIQUE,
    -- Its first few characters, by which a person can tell it from the others.
    begins text NOT NULL,
    client_tag text,  -- NULL: an operator's
    name text,
    created_at timestamptz NOT NULL DEFAULT now(),
    used_at timestamptz,
    revoked_at timestamptz
);
