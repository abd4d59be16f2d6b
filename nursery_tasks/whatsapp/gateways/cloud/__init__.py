"""Meta's Cloud API: commands go to the Graph API, and events come by webhook.

The webhook can reach any daemon, and Meta never repeats what was answered 200. So events do not pass
through ``listen``: they are committed to Postgres first, where the owner of the chat side finds them.
"""
