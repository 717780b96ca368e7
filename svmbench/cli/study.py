"""The main command: run a study and show what it found."""

import shlex
from argparse import Namespace

from svmbench.cli.progress import Display
from svmbench.cli.summary import summary
from svmbench.study.folder import MANIFEST
from svmbench.study.planning.configs import Configs
from svmbench.study.planning.overrides import from_arguments
from svmbench.study.planning.request import resolve
from svmbench.study.planning.stored import shown_config
from svmbench.study.runner import carry_out


def run_study(words: list[str], flags: Namespace, command: str) -> int:
    request = resolve(from_arguments(words), Configs(flags.config_dir), flags.config_name)
    if flags.cfg:
        print(shown_config(request), end="")
        return 0
    with Display(has_bar=not request.debug) as display:
        try:
            study = carry_out(request, command, display)
        except KeyboardInterrupt:
            if display.folder is None or not (display.folder / MANIFEST).exists():
                raise
            again = shlex.quote(f"output={display.folder}")
            raise KeyboardInterrupt(
                f"Finished runs are kept; the same command with {again} resumes."
            ) from None
    print("\n".join(summary(study)), flush=True)
    if request.report:
        from svmbench.cli.files import show_report

        show_report([str(study.folder)])
    return int(display.failures)  # A resumed study tries its failed runs again, so it saw them all.
