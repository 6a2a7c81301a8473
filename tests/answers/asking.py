from symbayes.answers.solver import solve
from symbayes.notation import read_problem


def answer_to(model, question):
    """The model's statements are separated by "; "."""
    (answer,) = solve(read_problem("\n".join([*model.split("; "), f"find {question}"]))).answers
    return answer
