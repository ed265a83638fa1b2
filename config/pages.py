"""Define the `[pages]` table of the study file: what participants read and answer around the trial."""

import hashlib
import json
from typing import Self

from pydantic import Field, field_validator, model_validator

from crowdtrial.config.catalogues import ENGLISH, Text
from crowdtrial.config.corpus import language_tag
from crowdtrial.config.phrases import phrase
from crowdtrial.config.section import Section
from crowdtrial.config.wording import Wording, check_replacement

PLACEHOLDER = "REPLACE ME"


class ComprehensionQuestion(Section):
    """One question of the comprehension check. Every answer must be right in one attempt."""

    question: str = Field(min_length=1)
    """The question."""
    options: tuple[str, ...] = Field(min_length=2)
    """The answers to choose from."""
    answer: str
    """The right option."""

    @model_validator(mode="after")
    def _answer_is_an_option(self) -> Self:
        if self.answer not in self.options:
            raise ValueError(f"the answer {self.answer!r} is not one of the options")
        return self


class SurveyQuestion(Section):
    """One optional question of the exit survey, which is a short way to write a last, `supplementary` questionnaire."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")
    """Its name in `answers.csv`. The answers are also the column `survey_<name>` of `participants.csv`."""
    question: str = Field(min_length=1)
    """The question."""
    options: tuple[str, ...] = ()
    """The answers to choose from. Without any, the answer is free text."""


class Pages(Section):
    """Texts are Markdown. HTML in them is shown as text."""

    language: str = ENGLISH
    """The language of everything that crowdtrial itself says to participants, as a tag. `de`, `es`, `zh` and `ar` come
    with it, model-translated: have them checked before use. For any other, fill in `strings`."""
    strings: dict[str, Text] = Field(default_factory=dict)
    """Replaces any of those strings, by its English text. `crowdtrial strings` lists them."""
    consent: str = f"{PLACEHOLDER} with the consent text that your ethics board approved."
    """The consent text. The page adds the pay, what is recorded, and how to withdraw."""
    contact: str = f"{PLACEHOLDER} with the researcher's name and e-mail address."
    """Whom participants can write to."""
    content_warning: str = ""
    """Shown before consent and on the marketplace."""
    tutorial: str = ""
    """Replaces the tutorial's own text. The picture of the interface stays."""
    debrief: str = phrase("Thank you for taking part.")
    """Shown with the completion code."""
    min_width: int | None = Field(None, ge=0, le=4000)
    """The narrowest window, in CSS pixels, in which a trial may start. Without it, 900 if any condition has columns of
    words, and otherwise 320, which admits phones."""
    comprehension_attempts: int | None = Field(None, ge=1, le=20)
    """The most attempts at the comprehension check. `plan.checks.comprehension` says what follows the last."""
    comprehension: tuple[ComprehensionQuestion, ...] = ()
    survey: tuple[SurveyQuestion, ...] = Field((), exclude=True)
    """This is always empty once the file is read: `expand_survey` moves the questions to `Study.questionnaires`."""

    @field_validator("language")
    @classmethod
    def _language_tag(cls, language: str) -> str:
        return language_tag(language)

    @field_validator("strings", mode="before")
    @classmethod
    def _strings_exist(cls, strings: object) -> object:
        if isinstance(strings, dict):
            for key, text in strings.items():
                check_replacement(key, text)
        return strings

    @model_validator(mode="after")
    def _attempts_have_a_check(self) -> Self:
        if self.comprehension_attempts and not self.comprehension:
            raise ValueError("comprehension_attempts needs [[pages.comprehension]] questions")
        return self

    @property
    def wording(self) -> Wording:
        return Wording(self.language, self.strings)

    @property
    def placeholders(self) -> list[str]:
        """Return the keys that must be filled in before real people take part."""
        texts = {"pages.consent": self.consent, "pages.contact": self.contact}
        return [key for key, text in texts.items() if not text.strip() or PLACEHOLDER.casefold() in text.casefold()]

    @property
    def consent_version(self) -> str:
        """Return a hash that changes whenever what a participant agrees to does."""
        agreed = [self.consent, self.contact, self.content_warning]
        if self.wording != Wording():
            agreed += [self.language, json.dumps(self.strings, sort_keys=True)]
        return hashlib.sha256("\0".join(agreed).encode()).hexdigest()[:12]
