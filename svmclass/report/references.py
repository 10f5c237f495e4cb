"""The works that a report may cite, by the words that cite them."""

REFERENCES = {
    "Aalen and Johansen, 1978": (
        "Aalen OO, Johansen S (1978). An empirical transition matrix for non-homogeneous Markov "
        "chains based on censored observations. Scandinavian Journal of Statistics 5(3), 141-150."
    ),
    "Agresti and Min, 2005": (
        "Agresti A, Min Y (2005). Simple improved confidence intervals for comparing matched "
        "proportions. Statistics in Medicine 24(5), 729-740."
    ),
    "Airola et al., 2011": (
        "Airola A, Pahikkala T, Waegeman W, De Baets B, Salakoski T (2011). An experimental "
        "comparison of cross-validation techniques for estimating the area under the ROC curve. "
        "Computational Statistics & Data Analysis 55(4), 1828-1844."
    ),
    "Beheshti et al., 2019": (
        "Beheshti I, Nugent S, Potvin O, Duchesne S (2019). Bias-adjustment in neuroimaging-based "
        "brain age frameworks: a robust scheme. NeuroImage: Clinical 24, 102063."
    ),
    "Berrett et al., 2020": (
        "Berrett TB, Wang Y, Barber RF, Samworth RJ (2020). The conditional permutation test for "
        "independence while controlling for confounders. Journal of the Royal Statistical Society "
        "B 82(1), 175-197."
    ),
    "Brunner and Munzel, 2000": (
        "Brunner E, Munzel U (2000). The nonparametric Behrens-Fisher problem: asymptotic theory "
        "and a small-sample approximation. Biometrical Journal 42(1), 17-25."
    ),
    "Blanche et al., 2013": (
        "Blanche P, Dartigues JF, Jacqmin-Gadda H (2013). Estimating and comparing time-dependent "
        "areas under receiver operating characteristic curves for censored event times with "
        "competing risks. Statistics in Medicine 32(30), 5381-5397."
    ),
    "Chapelle et al., 2002": (
        "Chapelle O, Vapnik V, Bousquet O, Mukherjee S (2002). Choosing multiple parameters for "
        "support vector machines. Machine Learning 46(1-3), 131-159."
    ),
    "Clopper and Pearson, 1934": (
        "Clopper CJ, Pearson ES (1934). The use of confidence or fiducial limits illustrated in "
        "the case of the binomial. Biometrika 26(4), 404-413."
    ),
    "DeLong et al., 1988": (
        "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more "
        "correlated receiver operating characteristic curves: a nonparametric approach. "
        "Biometrics 44(3), 837-845."
    ),
    "Fortin et al., 2018": (
        "Fortin J-P, Cullen N, Sheline YI, et al. (2018). Harmonization of cortical thickness "
        "measurements across scanners and sites. NeuroImage 167, 104-120."
    ),
    "Freedman and Lane, 1983": (
        "Freedman D, Lane D (1983). A nonstochastic interpretation of reported significance "
        "levels. Journal of Business & Economic Statistics 1(4), 292-298."
    ),
    "Friedman, 2001": (
        "Friedman JH (2001). Greedy function approximation: a gradient boosting machine. Annals of "
        "Statistics 29(5), 1189-1232."
    ),
    "Hand and Till, 2001": (
        "Hand DJ, Till RJ (2001). A simple generalisation of the area under the ROC curve for "
        "multiple class classification problems. Machine Learning 45(2), 171-186."
    ),
    "Harrell et al., 1982": (
        "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA (1982). Evaluating the yield of "
        "medical tests. JAMA 247(18), 2543-2546."
    ),
    "Haufe et al., 2014": (
        "Haufe S, Meinecke F, Görgen K, et al. (2014). On the interpretation of weight vectors of "
        "linear models in multivariate neuroimaging. NeuroImage 87, 96-110."
    ),
    "Johnson et al., 2007": (
        "Johnson WE, Li C, Rabinovic A (2007). Adjusting batch effects in microarray expression "
        "data using empirical Bayes methods. Biostatistics 8(1), 118-127."
    ),
    "Kaplan and Meier, 1958": (
        "Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. Journal "
        "of the American Statistical Association 53(282), 457-481."
    ),
    "Lepage, 1971": (
        "Lepage Y (1971). A combination of Wilcoxon's and Ansari-Bradley's statistics. Biometrika "
        "58(1), 213-217."
    ),
    "Lin et al., 2007": (
        "Lin H-T, Lin C-J, Weng RC (2007). A note on Platt's probabilistic outputs for support "
        "vector machines. Machine Learning 68(3), 267-276."
    ),
    "Newcombe, 1998": (
        "Newcombe RG (1998). Interval estimation for the difference between independent "
        "proportions: comparison of eleven methods. Statistics in Medicine 17(8), 873-890."
    ),
    "Platt, 1999": (
        "Platt JC (1999). Probabilistic outputs for support vector machines and comparisons to "
        "regularized likelihood methods. In Advances in Large Margin Classifiers, 61-74. MIT Press."
    ),
    "Ridgway et al.": (
        "Ridgway G, Lehmann M, Rohrer J, Clarkson M, Warren J, Ourselin S, Fox N. Balanced "
        "sensitivity and specificity on unbalanced data using support vector machine "
        "re-thresholding. Poster, Dementia Research Centre, UCL Institute of Neurology."
    ),
    "Schiller et al., 2009": (
        "Schiller TW, Chen Y, El Naqa I, Deasy JO (2009). Improving clinical relevance in "
        "ensemble support vector machine models of radiation pneumonitis risk."
    ),
    "Spisak, 2022": (
        "Spisak T (2022). Statistical quantification of confounding bias in machine learning "
        "models. GigaScience 11, giac082."
    ),
    "Suykens et al., 2002": (
        "Suykens JAK, Van Gestel T, De Brabanter J, De Moor B, Vandewalle J (2002). Least Squares "
        "Support Vector Machines. World Scientific."
    ),
    "Vickers and Elkin, 2006": (
        "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for evaluating "
        "prediction models. Medical Decision Making 26(6), 565-574."
    ),
    "Wilson, 1927": (
        "Wilson EB (1927). Probable inference, the law of succession, and statistical inference. "
        "Journal of the American Statistical Association 22(158), 209-212."
    ),
    "Winkler et al., 2014": (
        "Winkler AM, Ridgway GR, Webster MA, Smith SM, Nichols TE (2014). Permutation inference "
        "for the general linear model. NeuroImage 92, 381-397."
    ),
}


def cited_in(text: str) -> list[str]:
    """The references that a text cites."""
    return [reference for citation, reference in REFERENCES.items() if citation in text]
