"""The reading task of Lee and Corlett 2003: people decide about a text shown word by word."""

KIND = {
    "settings": "crowdtrial.config.reading:ReadingStudy",
    "runner": "crowdtrial.study.reading.runner:RUNNER",
    "analysis": "crowdtrial.analysis.reading.kind:ANALYSIS",
}
