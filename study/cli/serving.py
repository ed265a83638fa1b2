"""The commands that show participants' pages: `serve`, `deploy`, `preview` and `strings`."""

import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.cli.terminal import Live, Rehearsal, Sandbox, StudyFolder, chosen_mode, say, say_next, warn

_LOOPBACK = "127.0.0.1"
_HIGHEST_PORT = 65535
_STANDIN_OFFSET = 1000

Port = Annotated[
    int, typer.Option(min=0, max=_HIGHEST_PORT, metavar="N", help="The port to listen on; 0 is any free one.")
]


def serve(
    folder: StudyFolder,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = _LOOPBACK,
    port: Port = 8000,
    marketplace_port: Annotated[
        int | None,
        typer.Option(
            min=0, max=_HIGHEST_PORT, metavar="N", help="The rehearsal marketplace's port. [default: 1000 above --port]"
        ),
    ] = None,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Serve the study, and a console from which to run it. A rehearsal gets a stand-in marketplace too."""
    from threadpoolctl import threadpool_limits

    from crowdtrial.hits.connect import open_standin
    from crowdtrial.study.console.app import ROOT, Console
    from crowdtrial.study.web import server
    from crowdtrial.study.web.promised_pay import terms_on_offer
    from crowdtrial.study.web.served_study import ServedStudy
    from crowdtrial.study.workspace import open_workspace

    with ExitStack() as stack:
        workspace = stack.enter_context(open_workspace(folder, chosen_mode(rehearsal, sandbox, live)))
        rehearsing = workspace.mode is Mode.REHEARSAL
        if rehearsing and host not in (_LOOPBACK, "localhost", "::1"):
            raise UserError("A rehearsal is served on this computer only. Leave out --host, or serve with --live.")
        public_url = None if rehearsing else workspace.public_url
        listener = stack.enter_context(server.listening(host, port))
        url = server.url_of(listener)
        standin_url = None
        if rehearsing:
            beside = port + _STANDIN_OFFSET if 0 < port <= _HIGHEST_PORT - _STANDIN_OFFSET else 0
            standin = open_standin(workspace.study.recruitment, folder)
            stack.enter_context(standin.serving(beside if marketplace_port is None else marketplace_port))
            standin.trial_url = url
            standin_url = standin.url
            workspace.store.set_run(local_url=url)
        stack.enter_context(threadpool_limits(1))  # Requests already run side by side.
        served = stack.enter_context(closing(ServedStudy(workspace, time.time, standin_url)))
        local_url = url.replace("//0.0.0.0:", f"//{_LOOPBACK}:").replace("//[::]:", "//[::1]:")
        app = Console(served, time.time, lambda path: say(f"Console, with a link that works once: {local_url}{path}"))
        stack.callback(app.close)
        say(f"Serving {workspace.study.name} ({workspace.mode}) at {url}. Press Ctrl+C to stop.")
        if rehearsing:
            say(f"Be a worker on the rehearsal marketplace: {standin_url}")
        else:
            say(f"It must be reachable at {public_url}.")
        terms = terms_on_offer(workspace)
        if (terms.reward_cents, terms.currency) != (workspace.study.payment.reward_cents, workspace.policy.currency):
            warn(f"The places on offer pay {terms.show(terms.reward_cents)}, and the pages say so until you launch.")
        if app.access.has_password:
            say(f"Console: {public_url or local_url}{ROOT}")
        else:
            app.announce_link()
        say_next("launch", folder, workspace.flag, "  # in another terminal, or in the console")
        server.run(app, listener)


def deploy(
    folder: StudyFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The folder to make. [default: DIR-deploy, beside the study]")
    ] = None,
) -> None:
    """Make a folder that runs the study on a server or a hosting platform. It holds no data and no secret."""
    from crowdtrial.study.api import deploy_study

    home = folder.resolve()
    made = deploy_study(folder, out or home.with_name(f"{home.name}-deploy"))
    say(f"Made {made.out}. Copy it to a machine with Docker and a host name, and run there:\n")
    say(f"  cp env.example .env    # and fill in HOST_NAME, {', '.join(made.secrets)}")
    say("  docker compose up --build --detach\n")
    say("Then sign in at https://HOST_NAME/dashboard. The folder's README.md has the steps for Fly.io too.")
    for note in made.notes:
        warn(note)


def preview(
    folder: StudyFolder,
    condition: Annotated[
        str | None,
        typer.Option(
            "--condition",
            "--sequence",
            metavar="NAME",
            help="The condition or sequence to try. [default: a link to each]",
        ),
    ] = None,
    port: Port = 0,
    browser: Annotated[bool, typer.Option(help="Open the preview in your browser.")] = True,
) -> None:
    """See one item as each condition shows it, following your edits, or take part. Previews count for nothing."""
    from crowdtrial.study.participants.previews import questionnaire_names, sequence_to_try
    from crowdtrial.study.web import server
    from crowdtrial.study.web.preview import OVERVIEW_PATH, opening_path, preview_app
    from crowdtrial.study.workspace import open_workspace

    with ExitStack() as stack:
        workspace = stack.enter_context(open_workspace(folder, Mode.REHEARSAL))
        study = workspace.study
        sequences = list(study.quotas) if condition is None else [sequence_to_try(study, condition)]
        listener = stack.enter_context(server.listening(_LOOPBACK, port))
        app = stack.enter_context(preview_app(workspace, time.time, condition))
        url = server.url_of(listener)
        say(f"See the task at {url}{OVERVIEW_PATH}, or try a {study.group_word} in full. Press Ctrl+C to stop.\n")
        _say_links(url, {name: opening_path("sequence", name) for name in sequences})
        questionnaires = questionnaire_names(study)
        if questionnaires:
            say("\nOr look at a questionnaire at once:\n")
            _say_links(url, {name: opening_path("questionnaire", name) for name in questionnaires})
        say_next("rehearse", folder)
        if browser and sys.stdout.isatty():
            typer.launch(url + OVERVIEW_PATH)
        with workspace.warmed_up():
            server.run(app, listener)


def _say_links(url: str, paths: dict[str, str]) -> None:
    width = max(len(name) for name in paths)
    for name, path in paths.items():
        say(f"{name:<{width}}  {url}{path}")


def strings(
    folder: StudyFolder,
    missing: Annotated[bool, typer.Option("--missing", help="Only those that are left in English.")] = False,
) -> None:
    """List every string of the participants' pages. Copy lines to the study file to replace them."""
    import tomlkit

    from crowdtrial.config.catalogues import PLURAL_FORMS, english
    from crowdtrial.study.store.study_folder import read_study

    wording = read_study(folder).pages.wording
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
