-- Orders from every origin share one queue.

ALTER TABLE leadline.orders
    -- Where it came from. `instance` and `chat` are the address there.
    ADD origin text NOT NULL DEFAULT 'chat',
    -- Which queue may run it: any, one that searches with the same settings, or a command's own.
    ADD runner text NOT NULL DEFAULT 'any',
    -- Until when a command is known to be waiting for its file.
    ADD watched_until timestamptz,
    -- NULL stands for the settings of whoever runs it.
    ADD max_calls integer,
    ADD max_seconds double precision,
    ADD receipt jsonb;

UPDATE leadline.orders SET origin = 'shell' WHERE instance = 'shell' AND chat = '';
-- Their commands are gone. `leadline order --more` still goes on from them.
UPDATE leadline.orders SET state = 'stopped', ending = 'stopped', leads = 0 WHERE state = 'shell';
ALTER TABLE leadline.orders
    DROP CONSTRAINT orders_state_check,
    ADD CHECK (state IN ('accepted', 'waiting', 'running', 'done', 'stopped', 'failed'));
