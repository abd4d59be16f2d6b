-- The kind of failure that `error` describes, so that nothing has to decide by that text.
ALTER TABLE leadline.outbox ADD COLUMN fault text;

-- Older rows have only the text. Those whose text names no code keep a null.
UPDATE leadline.outbox SET fault = CASE
    WHEN error ~ 'error (463|475|368|131031|131042|131048)\M' THEN 'restricted'
    WHEN error ~ 'error 131047\M' THEN 'window_closed'
    WHEN error ~ 'error 131056\M' THEN 'chat_throttled'
    WHEN error ~ '^rate limit reached|error (4|80007|130429)\M' THEN 'throttled'
END
WHERE error IS NOT NULL;
