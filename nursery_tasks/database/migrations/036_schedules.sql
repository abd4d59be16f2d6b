-- Orders that are placed again and again.
CREATE TABLE leadline.schedules (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account_id bigint NOT NULL REFERENCES leadline.accounts ON DELETE CASCADE,
    client_tag text,
    -- The origin of its orders.
    origin text NOT NULL,
    instance text NOT NULL,
    chat text NOT NULL,
    language text NOT NULL,
    request jsonb NOT NULL,
    max_calls integer,
    cron text NOT NULL,
    stride integer NOT NULL CHECK (stride > 0),
    -- The zone in which next_run_at was worked out. Unless it is fixed, it follows the person's or the client's.
    time_zone text NOT NULL,
    zone_fixed boolean NOT NULL,
    paused boolean NOT NULL DEFAULT false,
    -- It moves on in the transaction that places the order, and stays in the past while the run waits.
    next_run_at timestamptz NOT NULL,
    waiting_for text,
    retry_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON leadline.schedules (account_id);
CREATE INDEX ON leadline.schedules (next_run_at) WHERE NOT paused;

-- What became of each due time: an order, or the reason for none.
CREATE TABLE leadline.schedule_runs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    schedule_id bigint NOT NULL REFERENCES leadline.schedules ON DELETE CASCADE,
    -- NULL for a run that somebody asked for.
    due_at timestamptz,
    ran_at timestamptz NOT NULL DEFAULT now(),
    order_id bigint REFERENCES leadline.orders ON DELETE SET NULL,
    skipped text,
    UNIQUE (schedule_id, due_at)
);
CREATE INDEX ON leadline.schedule_runs (schedule_id, id);

-- No foreign key: an order still says where it came from when its schedule has been removed.
ALTER TABLE leadline.orders ADD schedule_id bigint;
