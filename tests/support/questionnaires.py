"""Questionnaires with every type of question, and a whole set of answers to them."""

AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
CHECK = {"question": "Ready?", "options": ["Yes", "No"], "answer": "Yes"}


def question(name, type, **more):
    return {"name": name, "type": type, "question": f"What about {name}?"} | more


ABOUT_YOU = {
    "name": "about_you",
    "when": "before",
    "title": "About you",
    "questions": [
        question("age", "number", min=18, max=120, step=1),
        question("device", "choice", options=["Laptop", "Phone", "N/A"], order="shuffled"),
        question("tools", "choices", options=["Spreadsheets", "Python", "R"], required=False, order="shuffled"),
        question("colour", "choice", options=["Red", "Green"], expect="Green"),
        question("job", "text", required=False),
    ],
}
RATING = {
    "name": "rating",
    "when": "after_each_block",
    "questions": [
        question(
            "views",
            "likert",
            options=AGREE,
            order="shuffled",
            rows=[
                {"name": "easy", "question": "The task was easy."},
                {"name": "tiring", "question": "The task was tiring."},
                {"name": "awake", "question": "Choose Disagree here.", "expect": "Disagree"},
            ],
        ),
        question("effort", "slider", labels=["Very low", "Very high"], step=5),
        question("words", "likert", options=["No", "", "Yes"], min=-1, conditions=["b"], required=False),
    ],
    "scales": [{"name": "comfort", "questions": ["views"], "reversed": ["tiring"]}],
}
LAST = {"name": "last", "questions": [question("remarks", "text"), question("sum", "number", expect=7)]}
EVERY_KIND = [ABOUT_YOU, RATING, LAST]

ANSWERS = {
    "about_you": {"age": "41", "device": "2", "tools": ["2", "0"], "colour": "1"},
    "rating": {"easy": "4", "tiring": "1", "awake": "1", "effort": "35", "words": "0"},
    "last": {"remarks": "=Fine, thanks", "sum": "7"},
}


def form(key, **changes):
    """The fields of the page with this key."""
    answers = ANSWERS[key.partition("/")[0]] | changes
    return {"questionnaire": key} | {f"survey_{name}": value for name, value in answers.items()}
