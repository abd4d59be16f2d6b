"""One small client among large ones, built in SQL."""

# Half of the small client's results are another worker's, with neither a tag nor a key.
SMALL_CLIENT = """
    INSERT INTO client_details (client_tag) VALUES ('small');
    INSERT INTO client_queries (id, client_tag, query, status) VALUES (0, 'small', 'dentists', 'auto_done');
    INSERT INTO client_query_results (client_query_id, client_tag, name, website)
    SELECT 0, CASE WHEN n % 2 = 0 THEN 'small' END, 'Dentist ' || n, 'https://www.dentist-' || n || '.test/'
    FROM generate_series(1, 100) AS n;
"""
FORGET_AND_LIST = """
    INSERT INTO leadline.forgotten (key, site) VALUES ('site:dentist-1.test', 'dentist-1.test');
    INSERT INTO leadline.suppression_lists (client_tag, name, entries, digest) VALUES ('small', 'crm', 1, '');
    INSERT INTO leadline.suppressed SELECT 'site:dentist-2.test', id, 'row 2', ''
    FROM leadline.suppression_lists;
"""


def others(first, last):
    """Results *first* to *last*, twenty to a query. Every tenth has no tag, and every hundredth no key."""
    return f"""
        SET session_replication_role = replica;
        INSERT INTO client_queries (id, client_tag, query, status)
        SELECT n, 'large ' || n % 5, 'shops', 'auto_completed'
        FROM generate_series({first // 20 + 1}, {last // 20}) AS n;
        INSERT INTO client_query_results (client_query_id, client_tag, name, website, leadline_website_key)
        SELECT (n + 19) / 20, CASE WHEN n % 10 > 0 THEN 'large ' || (n + 19) / 20 % 5 END, 'Shop ' || n,
               'https://shop-' || n || '.test/', CASE WHEN n % 100 > 0 THEN 'shop-' || n || '.test' END
        FROM generate_series({first}, {last}) AS n;
        RESET session_replication_role;
    """
