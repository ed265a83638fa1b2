"""Turns an item into what the browser gets of it. No ID and no system's name is among that."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from crowdtrial.config.item_questions import OUTPUT_LETTERS, ItemQuestion, ShownField, question_and_output
from crowdtrial.config.labelling import LabellingStudy
from crowdtrial.files.emails import blot_out_emails
from crowdtrial.study.corpus.documents import Document
from crowdtrial.study.corpus.words import word_rules
from crowdtrial.study.labelling.highlights import pieces, spans_of_words
from crowdtrial.study.labelling.items import Item
from crowdtrial.study.labelling.markdown import markdown_nodes
from crowdtrial.study.labelling.materials import LabellingMaterials
from crowdtrial.study.labelling.sources import TEXT, written_text
from crowdtrial.study.labelling.suggestions import Advice, highlight_classes
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import shortened


@dataclass(frozen=True)
class Display:
    """Whatever quotes the corpus is under a key `text` or `explanation`, so that a deposit can hide it."""

    study: LabellingStudy
    materials: LabellingMaterials

    def text(self, text: str) -> str:
        """Return a text as participants see it. Each character keeps its position."""
        return shortened(blot_out_emails(text) if self.study.task.mask_emails else text)

    def content(self, item: Item, questions: Sequence[ItemQuestion], *, highlights: bool = False) -> Json:
        """Return an item's `fields`, those of each of its `outputs` if it has several, and what `questions` need."""
        task = self.study.task
        shared = self.materials.shared_fields if task.has_several_outputs else task.shown_fields
        own = [each for each in task.shown_fields if each not in shared]
        advice = [each if highlights else None for each in item.advice]
        outputs = zip(item.documents, advice, strict=True)
        contexts = {question.name: self._question_context(item, question) for question in questions}
        return {
            "fields": self._fields(shared, item.documents[0], advice[0]),
            "outputs": [self._fields(own, *output) for output in outputs] if task.has_several_outputs else [],
            "questions": {name: context for name, context in contexts.items() if context},
        }

    def help(self, item: Item, questions: Sequence[ItemQuestion], parts: Sequence[str]) -> Json:
        """Return those `parts` of the model's advice that a condition shows. Highlights are in the fields."""
        shown: Json = {}
        if "label" in parts:
            shown["answers"] = {
                question.name: question.rules.values(question, item.suggested[question.name])
                for question in questions
                if question.name in item.suggested
            }
        if "confidence" in parts:
            confidence = item.suggestion_confidence
            shown["confidence"] = None if confidence is None else round(100 * confidence)
        if "explanation" in parts:
            shown["explanation"] = self.text(_explanation(item.advice))
        return shown

    def _fields(self, fields: Sequence[ShownField], document: Document, advice: Advice | None) -> list[Json]:
        """Return a document's fields. An empty one is left out, unless it is the text."""
        shown = []
        for each in fields:
            is_text = self.materials.source.key(each.column) == TEXT
            text = self.text(self.materials.source.cell(document, each.column))
            if each.markdown:
                nodes = markdown_nodes(text)
            elif is_text and advice:
                nodes = self._highlighted(text, advice)
            else:
                nodes = [{"text": text}] if text else []
            if text or is_text:
                shown.append({"heading": each.heading, "markdown": each.markdown, "is_text": is_text, "nodes": nodes})
        return shown

    def _highlighted(self, text: str, advice: Advice) -> list[Json]:
        """Return a text in pieces. A highlight has its class's number, and may have a `weight` from 0 to 1."""
        classes = highlight_classes(self.study.task, self.materials.corpus)
        spans = advice.spans or spans_of_words(text, advice.words, word_rules(self.study.corpus.word_language))
        heaviest = max([1.0, *(abs(span.weight or 0) for span in spans)])
        nodes = []
        for piece, span in pieces(text, spans):
            node: Json = {"text": piece}
            if span:
                node["label"] = classes.index(span.label) if span.label else None
            if span and span.weight is not None and self.study.task.shade_highlights:
                node["weight"] = round(abs(span.weight) / heaviest, 3)
            nodes.append(node)
        return nodes

    def _question_context(self, item: Item, question: ItemQuestion) -> Json:
        """Return the item's own options for a question, or its text in pieces, of which every second is a word."""
        document = item.documents[(question_and_output(question.name)[1] or 1) - 1]
        if question.option_columns:
            cells = (self.materials.source.cell(document, column) for column in question.option_columns)
            return {"options": {"text": [self.text(cell) for cell in cells]}}
        if question.type == "spans":
            text = self.text(written_text(document))
            cuts = [0, *(position for word in question.words for position in word), len(text)]
            return {"pieces": {"text": [text[start:end] for start, end in pairwise(cuts)]}}
        return {}


def _explanation(advice: Sequence[Advice]) -> str:
    """Return the one explanation of a screen, or else each output's after its letter."""
    explanations = [each.explanation for each in advice]
    if len(set(explanations)) == 1:
        return explanations[0]
    return "\n".join(f"{letter}: {text}" for letter, text in zip(OUTPUT_LETTERS, explanations, strict=False) if text)
