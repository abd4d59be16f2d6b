-- The chats in which the admins answer instead of the bot.
CREATE TABLE leadline.handovers (
    account_id bigint PRIMARY KEY REFERENCES leadline.accounts ON DELETE CASCADE,
    instance text NOT NULL,
    chat text NOT NULL,
    language text NOT NULL,
    -- Since when the person has had no answer. NULL while an admin has the last word.
    waiting_since timestamptz,
    -- Every message, from either side, moves it on.
    ends_at timestamptz NOT NULL,
    -- Whether the person knows that their messages are no longer passed on.
    told_of_limit boolean NOT NULL DEFAULT false
);

-- What the admins hear of those chats. A row outlasts its text and its handover, to count towards the limits.
CREATE TABLE leadline.handover_lines (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account_id bigint NOT NULL REFERENCES leadline.accounts ON DELETE CASCADE,
    text text NOT NULL,
    answered boolean NOT NULL DEFAULT false,
    written_at timestamptz NOT NULL DEFAULT now(),
    told_at timestamptz
);
CREATE INDEX ON leadline.handover_lines (account_id);
CREATE INDEX ON leadline.handover_lines (told_at);
