"""Random questions about random models, put to symbayes by every route to an answer.

models, questions   the two grammars, which give the trees of `trees`
enumeration         exact answers for models with finitely many states, with nothing from symbayes
routes, exports     the routes: through the solver, and through generated code
trial               one problem, with each route's answers held to the references and to each other
"""
