"""Answer questionnaires and the comprehension check as a simulated worker."""

import re
from dataclasses import dataclass

import httpx
import numpy as np

from crowdtrial.config.study import Study
from crowdtrial.study.answers import made_up_answers


@dataclass(frozen=True)
class Respondent:
    study: Study
    rng: np.random.Generator
    is_careless: bool = False
    """A careless worker answers at random, checks included."""

    def comprehension(self) -> dict[str, str]:
        """Return the fields of the comprehension check. With unlimited attempts, even the careless get it right."""
        guesses = self.is_careless and self.study.pages.comprehension_attempts
        fields = {}
        for number, check in enumerate(self.study.pages.comprehension):
            chosen = self.rng.integers(len(check.options)) if guesses else check.options.index(check.answer)
            fields[f"check{number}"] = str(chosen)
        return fields

    def fill_in(self, page: httpx.Response) -> tuple[float, dict[str, list[str]]]:
        """Return the minutes that a questionnaire's page should take, and the fields of its form."""
        key = re.findall(r'id="questionnaire" value="([^"]*)"', page.text)[0]
        asked = next(each for each in self.study.questionnaires if each.name == key.partition("/")[0])
        reversed_items = [name for scale in asked.scales for name in asked.reversed_in(scale)]
        sent = made_up_answers(asked.questions, self.rng, careless=self.is_careless, reversed_items=reversed_items)
        fields = {f"survey_{name}": values for name, values in sent.items()}
        return asked.minutes_in([each.name for each in self.study.conditions]), fields | {"questionnaire": [key]}
