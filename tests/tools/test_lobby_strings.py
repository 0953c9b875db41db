import unittest

from tools import lobby_strings


class LobbyStringsTest(unittest.TestCase):
    def test_what_is_logged_or_a_comment_is_no_reason(self) -> None:
        source = """
            // "Not this one."
            godot_error!("Nor this (one).", name(')'), "Nor this one.");
            reject("Port {port} is \\
                    taken.", "no sentence");
        """
        self.assertEqual(list(lobby_strings.sentences_in(source)), ["Port {port} is taken."])

    def test_the_template_is_current(self) -> None:
        advice = "run: PYTHONPATH=tests python3 -m tools.lobby_strings"
        self.assertEqual(lobby_strings.TEMPLATE.read_text(), lobby_strings.template(), advice)

    def test_the_lobby_knows_every_sentence_that_has_a_varying_part(self) -> None:
        varying = {sentence for sentence in lobby_strings.sentences() if "{" in sentence}
        self.assertEqual(lobby_strings.patterns(), varying, "see addons/tandem/lobby/sentences.gd")
        self.assertEqual([sentence for sentence in varying if "{}" in sentence], [])
