-- A run that waits for its person to write begins when they do, however their message is stored.
CREATE FUNCTION leadline.wake_schedules() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE leadline.schedules SET retry_at = NULL WHERE account_id = NEW.id AND waiting_for = 'window';
    IF FOUND THEN
        PERFORM pg_notify('leadline', 'schedules');
    END IF;
    RETURN NULL;
END
$$;

CREATE TRIGGER wake_schedules AFTER UPDATE OF seen_at ON leadline.accounts
FOR EACH ROW WHEN (NEW.seen_at - OLD.seen_at > interval '23 hours') EXECUTE FUNCTION leadline.wake_schedules();
