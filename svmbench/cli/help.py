"""The text of --help."""

import textwrap

from svmbench.data import BUILT_IN
from svmbench.study.planning.configs import Configs
from svmbench.study.planning.keys import CONFIGS

_TEMPLATE = """\
Solve support vector machines with several solvers, and certify every answer.

  svmbench [KEY=VALUE ...]                     run a study
  svmbench check solver=FILE.py:Class [gap_tol=1e-3]      test a solver on known optima
  svmbench report FOLDER ... [output=PATH]     write report.html, with figures and tables
  svmbench predict model=PATH data=FILE [output=FILE]     apply a model file, or a study's best
  svmbench export model=PATH output=FILE [ranges=FILE]    write a model in LIBSVM's format
  svmbench compile [processor=all]             make all machine code now, not at first use

  --cfg job           print the resolved config and stop
  --config-dir DIR    also look in DIR/solver, DIR/kernel, DIR/data and DIR/experiment
  --config-name NAME  start from the keys of DIR/NAME.yaml

Any key of a run sweeps: C=1,10,100  'C=geomspace(0.01,100,5)'  'seed=range(5)'  'solver=glob(*)'
One key may follow another: 'output=runs/${{data}}'

Keys and their defaults:
{keys}

Solvers, with the options to set as solver.NAME=VALUE:
{solvers}

Kernels, with the parameters to set as kernel.NAME=VALUE:
{kernels}

Formulations, with the parameters to set as svm.NAME=VALUE:
{formulations}

Built-in data: {data}
Experiments: {experiments}"""


def help_text(config_dir: str | None) -> str:
    configs = Configs(config_dir)
    keys = (CONFIGS / "config.yaml").read_text(encoding="utf-8").partition("\n\n")[2]
    return _TEMPLATE.format(
        keys=textwrap.indent(keys.rstrip(), "  "),
        solvers=_options(configs, "solver"),
        kernels=_options(configs, "kernel"),
        formulations=_options(configs, "svm"),
        data=", ".join(BUILT_IN),
        experiments=", ".join(configs.names("experiment")),
    )


def _options(configs: Configs, group: str) -> str:
    lines = []
    for name in configs.names(group):
        options = [key for key in configs.option(group, name) if not key.startswith("_")]
        lines.append(f"  {name:<13} {', '.join(options)}".rstrip())
    return "\n".join(lines)
