import unittest

from tools import lobby_strings


class LobbyStringsTest(unittest.TestCase):
    def test_the_template_is_current(self) -> None:
        advice = "run: PYTHONPATH=tests python3 -m tools.lobby_strings"
        self.assertEqual(lobby_strings.TEMPLATE.read_text(), lobby_strings.template(), advice)
