-- What each client has been credited and charged, in leads. The book's rows make the charges, whoever writes them.

ALTER TABLE leadline.client_profiles ADD currency text;  -- of price_per_lead, as CURRENCY was when it was set

-- Entries name this row and not the tag, so a client can be renamed without changing them.
CREATE TABLE leadline.balances (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    client_tag text NOT NULL UNIQUE,
    -- The sum of its prepaid entries. NULL: it was never given credit, and has no limit.
    leads bigint,
    -- Low is a tenth of what the last top-up left, or less.
    low_at bigint NOT NULL DEFAULT 0,
    client_to_warn boolean NOT NULL DEFAULT false
);

CREATE TABLE leadline.entries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    balance_id bigint NOT NULL REFERENCES leadline.balances,
    at timestamptz NOT NULL DEFAULT now(),
    kind text NOT NULL CHECK (kind IN ('credit', 'charge', 'refund')),
    leads bigint NOT NULL CHECK (CASE kind WHEN 'credit' THEN leads <> 0 WHEN 'charge' THEN leads < 0 ELSE leads > 0 END),
    prepaid boolean NOT NULL CHECK (prepaid OR kind <> 'credit'),
    order_id bigint,
    query_id bigint,
    -- Of one lead. A refund has the price of its charge.
    price numeric,
    currency text,
    note text
);
CREATE INDEX ON leadline.entries (balance_id, at);
CREATE INDEX ON leadline.entries (order_id) WHERE order_id IS NOT NULL;

INSERT INTO leadline.balances (client_tag) SELECT DISTINCT client_tag FROM leadline.book;
INSERT INTO leadline.entries (balance_id, at, kind, leads, prepaid, order_id, query_id)
SELECT balances.id, given_at, 'charge', -count(*), false, order_id, query_id
FROM leadline.book JOIN leadline.balances USING (client_tag)
GROUP BY balances.id, given_at, order_id, query_id ORDER BY given_at;

CREATE FUNCTION leadline.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'Entries are only ever appended. Correct a balance with: leadline clients credit TAG AMOUNT';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON leadline.entries
    FOR EACH STATEMENT EXECUTE FUNCTION leadline.refuse_change();

CREATE FUNCTION leadline.apply_entry() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    balance leadline.balances;
BEGIN
    UPDATE leadline.balances
    SET leads = coalesce(leads, 0) + NEW.leads,
        low_at = CASE WHEN NEW.kind = 'credit' AND NEW.leads > 0
                      THEN greatest(coalesce(leads, 0) + NEW.leads, 0) / 10 ELSE low_at END
    WHERE id = NEW.balance_id RETURNING * INTO balance;
    IF NEW.leads > 0 THEN
        PERFORM pg_notify('leadline', 'queries');
    ELSIF balance.leads <= balance.low_at AND balance.leads - NEW.leads > balance.low_at THEN
        UPDATE leadline.balances SET client_to_warn = true WHERE id = balance.id;
        -- A subject for each fall, since one subject is told at most hourly.
        INSERT INTO leadline.incidents (subject, text) VALUES ('balance:' || NEW.id, format(
            'The balance of %s has fallen to %s. Its orders and bulk work stop at 0. Top it up: ADMIN CREDIT %1$s <leads>',
            left(balance.client_tag, 150), balance.leads
        ));
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER apply AFTER INSERT ON leadline.entries
    FOR EACH ROW WHEN (NEW.prepaid) EXECUTE FUNCTION leadline.apply_entry();

-- Whoever adds to a book holds `lock_book`, as does whoever gives credit.
CREATE FUNCTION leadline.charge_leads() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    given record;
    balance leadline.balances;
BEGIN
    FOR given IN
        SELECT client_tag, order_id, query_id, count(*) AS leads,
               -- Results that are being stored come through a trigger. Older ones only pass from a refunded order.
               pg_trigger_depth() > 1 AND bool_or(fields->>'source' IS NOT NULL) AS by_our_worker
        FROM added GROUP BY 1, 2, 3
    LOOP
        SELECT * INTO balance FROM leadline.balances WHERE client_tag = given.client_tag;
        IF NOT FOUND THEN
            INSERT INTO leadline.balances (client_tag) VALUES (given.client_tag) RETURNING * INTO balance;
        END IF;
        -- Another worker would not know what to do with a refusal, and would lose what it has paid for.
        IF given.by_our_worker AND given.leads > balance.leads THEN
            RAISE 'The balance does not cover these leads.' USING ERRCODE = 'LL402';
        END IF;
        INSERT INTO leadline.entries (balance_id, kind, leads, prepaid, order_id, query_id, price, currency)
        SELECT balance.id, 'charge', -given.leads, balance.leads IS NOT NULL, given.order_id, given.query_id,
               price_per_lead, currency
        FROM (SELECT) AS once LEFT JOIN leadline.client_profiles ON client_tag = given.client_tag;
    END LOOP;
    RETURN NULL;
END $$;
CREATE TRIGGER charge AFTER INSERT ON leadline.book REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION leadline.charge_leads();

-- Gives back what the order still stands charged with, so doing it twice gives nothing more.
CREATE FUNCTION leadline.refund_leads() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO leadline.entries (balance_id, kind, leads, prepaid, order_id, price, currency)
    SELECT balance_id, 'refund', -sum(leads), prepaid, order_id, price, currency FROM leadline.entries
    WHERE order_id = OLD.order_id AND EXISTS (SELECT FROM leadline.orders WHERE id = OLD.order_id)
    GROUP BY balance_id, prepaid, order_id, price, currency HAVING sum(leads) < 0;
    RETURN NULL;
END $$;
CREATE TRIGGER refund AFTER DELETE ON leadline.booked_orders
    FOR EACH ROW EXECUTE FUNCTION leadline.refund_leads();
