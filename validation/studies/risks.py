"""The calibration of risks, and the operating points reached, on new simulated patients."""

from tests.simulators.risks import MODELS, SIGNALS, on_new_patients, rate_reached
from validation.studies.running import in_processes, print_table


def _risk_row(name):
    found = (on_new_patients(MODELS[name](), signal) for signal in SIGNALS)
    return name, *("{:.3f} / {:+.4f} / {:.2f}".format(*figures) for figures in found)


def _rate_row(name):
    fewer = {"members": 5} if "ensemble" in name else {}
    models = (
        MODELS[name](criterion=f"{rate}=0.9", **fewer) for rate in ("sensitivity", "specificity")
    )
    return name, *("{:.3f} ({:.3f})".format(*rate_reached(model)) for model in models)


def main():
    """Run the study and print its results in Markdown."""
    print_table(
        ["AUC / Brier score less a constant's / slope", *SIGNALS], in_processes(_risk_row, MODELS)
    )
    print_table(["Asked for 0.9", "Sensitivity", "Specificity"], in_processes(_rate_row, MODELS))
