-- name: in_force
-- The lists of account $1 and client $2, and whether any business was forgotten.
SELECT ARRAY(
           SELECT id FROM leadline.suppression_lists
           WHERE client_tag = $2 OR alias IN (
               SELECT unnest(ARRAY[alias, leadline.other_alias(alias)]) FROM leadline.aliases WHERE account_id = $1
           )
       ) AS lists,
       EXISTS (SELECT FROM leadline.forgotten) AS any_forgotten;

-- name: screen
-- For each of the places $2, in their order: was it forgotten, and is it on one of the lists $1?
SELECT leadline.standing(leadline.place_keys(id, leadline.website_key(website), emails) || ARRAY[phone_key, 'id:' || cid], $1)
FROM jsonb_to_recordset($2) AS place(position integer, id text, cid text, website text, emails jsonb, phone_key text)
ORDER BY position;
