"""`strings`: listing what the pages say."""

from typing import Annotated

import typer

from crowdtrial.study.cli.console import StudyFolder


def strings(
    folder: StudyFolder,
    missing: Annotated[bool, typer.Option("--missing", help="Only those that are left in English.")] = False,
) -> None:
    """List every string of the participants' pages. Copy lines to the study file to replace them."""
    import tomlkit

    from crowdtrial.config.catalogues import PLURAL_FORMS, english
    from crowdtrial.config.load import load_study

    wording = load_study(folder).pages.wording
    forms = [form for form in PLURAL_FORMS if form in {*wording.locale.plural_form.tags, "other"}]
    typer.echo("[pages.strings]\n# To replace a string, take away its # and change the text after the =.")
    for key in wording.left_in_english if missing else english():
        message = english()[key]
        source = {form: message.id[0] if form == "one" else key for form in forms} if message.pluralizable else key
        text = wording.texts.get(key, source)
        written = tomlkit.string(text) if isinstance(text, str) else tomlkit.inline_table()
        if isinstance(written, dict) and isinstance(text, dict):
            written.update(text)
        line = f"{tomlkit.string(key).as_string()} = {written.as_string()}"
        typer.echo(line if key in wording.replacements else f"# {line}")
