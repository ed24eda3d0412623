"""Reads the data out of a report's page."""

import json


def page_data(html):
    return json.loads(html.split('id="incident">', 1)[1].split("</script>", 1)[0])
