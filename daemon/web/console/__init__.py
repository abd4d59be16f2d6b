"""The operator's console: pages rendered on the server, which hold no rules or SQL of their own.

A group of pages is one module with a list ``ROUTES``, named in ``routes.py``. ``overview.py`` is an example.

    async def show_client(visit: Visit, path: ClientPath, query: Filters) -> View:
        return View("client.html", client=await ...)

    async def credit(visit: Visit, path: ClientPath, form: Credit) -> Done:
        with about("leads"):  # BadInput in here shows beside that field, and any other above the form.
            leads = read_amount(form.leads)
        credited = await visit.once(Credited, lambda connection: add_credit(connection, path.tag, leads))
        return Done(str(credited))  # Back to the form's page, or ``to=url("/clients", path.tag)``.

    ROUTES = [Page("/clients/{tag}", show_client), Action("/clients/{tag}/credit", credit)]

A handler names only the parts that it wants, each an attrs class (see ``forms.py``). It returns a ``View``,
``Done``, a ``Document`` to download or a Starlette response, and raises ``BadInput`` or ``NotFound``.
``serving.py`` does the rest: it checks the session and the origin, logs each action, answers a form that is
sent again without running it, and shows a refused form's page again with its errors and the typed text.

A template extends ``layout.html``, with the macros of ``ui.html`` as ``ui`` and ``rendering.py``'s filters.

    {% extends "layout.html" %}
    {% block title %}{{ client.tag }}{% endblock %}
    {% block content %}
      {% call ui.card("Balance") %}
        {% call ui.form(url("/clients", client.tag, "credit")) %}
          {{ ui.field("leads", "Leads to add") }} {{ ui.button("Add credit", "primary") }}
        {% endcall %}
      {% endcall %}
    {% endblock %}

The Content-Security-Policy allows no inline style or script. Colours and spaces are the tokens at the top of
``static/console.css``. A group's own stylesheet or script goes in ``static/``, and in its block ``head``.
Scripts are modules, so that their names cannot collide.

Tests have the fixtures ``console`` (plain HTTP) and ``tab`` (Chromium); ``tests/console/test_frame.py`` uses
both, and every macro. With ``SCREENSHOTS=FOLDER``, ``tab.check_page("name")`` saves pictures of the page.
"""
