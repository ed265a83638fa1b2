"""The teaching task of Settles and Zhu 2012: people train a text classifier."""

KIND = {
    "settings": "crowdtrial.config.teaching:TeachingStudy",
    "runner": "crowdtrial.study.teaching.runner:RUNNER",
    "analysis": "crowdtrial.analysis.teaching.kind:ANALYSIS",
}
