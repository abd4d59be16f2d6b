-- What the admins must hear of. Any module writes a row, and the chat side sends it.
CREATE TABLE leadline.incidents (
    subject text PRIMARY KEY,
    text text NOT NULL,
    times bigint NOT NULL DEFAULT 1,
    raised_at timestamptz NOT NULL DEFAULT now(),
    told_at timestamptz
);

-- The latest search that found something. Asked again, it shows whether the provider works.
ALTER TABLE leadline.provider ADD COLUMN canary jsonb;
ALTER TABLE leadline.provider ADD COLUMN canary_at timestamptz;
-- The latest spell in which it answered everything with nothing. It has no end while that lasts.
ALTER TABLE leadline.provider ADD COLUMN silence tstzrange;

-- The past day's queries that found nothing, to be queued again if they turn out to lie in such a spell.
-- The answer came between the two times: a daemon that was cut off stores it long after.
CREATE TABLE leadline.empty_answers (
    query_id bigint NOT NULL,
    claimed_at timestamptz NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON leadline.empty_answers (at);

-- Whether its origin has heard that it waits for the provider.
ALTER TABLE leadline.orders ADD COLUMN told_of_pause boolean NOT NULL DEFAULT false;
