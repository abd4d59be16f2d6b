-- An order's businesses a page at a time, whatever their verdict.
CREATE INDEX ON leadline.order_places (order_id, position) INCLUDE (verdict);

-- For finding things by typed words, whatever their case, accents and punctuation. Plain ASCII takes a quicker way.
CREATE FUNCTION leadline.plain_words(words text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN octet_length(words) = length(words) THEN lower(words COLLATE "C") COLLATE "default"
                ELSE lower(regexp_replace(normalize(words, NFKD), E'[\\u0300-\\u036f]', '', 'g')) END
$$;

CREATE FUNCTION leadline.word_patterns(typed text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT array_agg('%' || regexp_replace(word, E'[''\\u2019\\\\%_-]+', '%', 'g') || '%')
    FROM regexp_split_to_table(leadline.plain_words(typed), '[[:space:],()]+') AS word
$$;

CREATE FUNCTION leadline.order_words(request jsonb) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT leadline.plain_words((request->>'trades') || jsonb_path_query_array(request, '$.areas[*].label')::text)
$$;
