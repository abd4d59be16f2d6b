from tests.fakes.provider import business

THE_TWO_INSERTS = """
INSERT INTO client_details (client_tag, zip_codes)
VALUES ('client_a', ARRAY['10001', '10002', '10003']);

INSERT INTO client_queries (client_tag, query, status, region, latitude, longitude)
VALUES
  ('client_a', 'restaurants', 'auto_queued', 'US', 40.7128, -74.0060),
  ('client_a', 'hotels', 'auto_queued', 'US', 40.7128, -74.0060);
"""


async def test_fifty_found_twelve_in_area_and_two_duplicates_give_ten_results_and_ten_email_rows(stage):
    found = [
        business(f"Place {n}", zip="10002" if n < 12 else "10013", city="New York, NY") for n in range(50)
    ]
    stage.provider.answer = lambda params: found if params["query"] == "restaurants" else []
    for known in found[:2]:
        await stage.database.execute(
            'INSERT INTO "google map scraped data v1" (website) VALUES ($1)', known["website"]
        )
    async with stage.tree():
        await stage.database.execute(THE_TWO_INSERTS)
        await stage.wait_completed(2)
    results = await stage.database.fetch("SELECT * FROM client_query_results WHERE client_query_id = 1")
    emails = await stage.database.fetch("SELECT * FROM email_scraper_node WHERE client_tag = 'client_a'")
    assert (
        {row["website"] for row in results}
        == {row["url"] for row in emails}
        == {b["website"] for b in found[2:12]}
    )
    assert {row["status"] for row in emails} == {"auto_queued"}
    first = await stage.database.fetchrow("SELECT * FROM client_queries WHERE id = 1")
    assert (first["api_status"], first["length"]) == ("auto_ok", 50)
    assert first["leadline_dropped"] == {"outside_territory": 38, "in_legacy_table": 2}
