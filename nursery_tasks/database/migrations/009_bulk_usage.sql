-- What bulk work cost and yielded, and when. Rows are only ever added, so a month that has been invoiced
-- stays as it was when its queries are retried, run again or deleted.
CREATE TABLE leadline.bulk_usage (
    at timestamptz NOT NULL DEFAULT now(),
    client_tag text,
    queries integer NOT NULL DEFAULT 0,  -- completed ones
    leads integer NOT NULL DEFAULT 0,
    calls integer NOT NULL
);
CREATE INDEX ON leadline.bulk_usage (at);

INSERT INTO leadline.bulk_usage (at, client_tag, queries, leads, calls)
SELECT date_trunc('minute', leadline_finished_at), client_tag, count(*), coalesce(sum(leadline_kept), 0),
       coalesce(sum(leadline_calls), 0)
FROM public.client_queries WHERE leadline_finished_at IS NOT NULL
GROUP BY 1, 2;
