"""The results that the paper reports, which the report shows beside whytac's.

Zhang, Cerna and Kaliszyk, "Learning Rules Explaining Interactive Theorem Proving Tactic
Prediction", arXiv:2411.01188.
"""

# Table 1: qualt, pos and neg.
BEST_SETTINGS = {"AF": (0.18, 1, 32), "AR": (0.12, 16, 1), "OF": (0.18, 4, 1), "OR": (0.12, 1, 1)}

# Table 2: F-1 for AF, AR, OF and OR.
TEST_F1 = {
    "rtauto": (0.564, 0.401, 0.502, 0.440),
    "FSets": (0.266, 0.125, 0.193, 0.144),
    "Wellfounded": (0.229, 0.049, 0.134, 0.135),
    "funind": (0.545, 0.0, 0.0, 0.0),
    "btauto": (0.339, 0.125, 0.162, 0.122),
    "nsatz": (0.164, 0.070, 0.163, 0.116),
    "MSets": (0.272, 0.084, 0.143, 0.095),
}
