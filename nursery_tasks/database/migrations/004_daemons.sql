-- What each running daemon last said of itself.
CREATE UNLOGGED TABLE leadline.daemons (
    id uuid PRIMARY KEY,
    report jsonb NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    seen_at timestamptz NOT NULL DEFAULT now()
);
