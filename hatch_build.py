"""The step of building svmclass that compiles its solvers, so that no run has to."""

import subprocess
import sys

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Precompile(BuildHookInterface):
    """Put the solvers' machine code in the wheel, or in the checkout of an editable install."""

    def initialize(self, version, build_data):
        """Compile the solvers, and mark the wheel as made for this platform and Python."""
        subprocess.run([sys.executable, "-m", "svmclass.precompile"], cwd=self.root, check=True)
        build_data["artifacts"].append("/svmclass/svm/solvers/_machine_code")
        build_data |= {"pure_python": False, "infer_tag": True}
