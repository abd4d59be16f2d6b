"""People who order for a client, without the messages that redeem an invitation."""

from nursery_tasks.clients import accounts, codes

_INVITE = "INSERT INTO leadline.access_codes (hash, client_tag) VALUES ($1, $2)"


async def add_person(database, chat, client_tag):
    async def add(connection):
        code = codes.new_code()
        await connection.execute(_INVITE, codes.hash_of(code), client_tag)
        account = await accounts.identify(connection, [chat], "")
        assert await accounts.redeem(connection, account.id, code)

    await database.transaction(add)
