"""The labelling task: people label one text after another, with or without a model's help."""

KIND = {
    "settings": "crowdtrial.config.labelling:LabellingStudy",
    "runner": "crowdtrial.study.labelling.runner:RUNNER",
    "analysis": "crowdtrial.analysis.labelling.kind:ANALYSIS",
}
