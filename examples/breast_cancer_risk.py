"""Calibrated risks from a small model, on real data that scikit-learn ships. It runs offline.

    python examples/breast_cancer_risk.py

The data are the Wisconsin diagnostic breast cancer set, by Wolberg, Street and Mangasarian.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import train_test_split

from svmclass import BalancedEnsembleSVC, binary_metrics

cancer = load_breast_cancer()
malignant = cancer.target == 0
X, new_X, y, new_y = train_test_split(
    cancer.data, malignant, train_size=200, stratify=malignant, random_state=0
)

# The ensemble ranks the columns itself, so that the ranking does not flatter its risks.
model = BalancedEnsembleSVC(features_per_subset=5).fit(X, y)

print("Selected:", ", ".join(cancer.feature_names[model.support_]))

print(f"On {new_y.size} new patients:")
found = binary_metrics(new_y, model.predict(new_X), model.decision_function(new_X))
for name in ("sensitivity", "specificity", "auc"):
    estimate = getattr(found, name)
    print(f"  {name}: {estimate.value:.3f} ({estimate.low:.3f} to {estimate.high:.3f})")
risk = model.predict_proba(new_X)[:, 1]
print(f"  mean risk: {risk.mean():.3f}, at a prevalence of {new_y.mean():.3f}")
print(
    f"  Brier score: {brier_score_loss(new_y, risk):.3f}, against {new_y.var():.3f} for a constant"
)
