"""Homework and notes as people write them, checked with a model or without one.

sources, formulas, statements    a file's text, its formulas, and their chains with their prose
shorthands, implied, estimates   statements with what they leave unsaid written out
typing_habits                    misprints and differentials, put right or taken out
phrases, answers, tables         answers whose question is in the words, or in a table's heading
parts, laws                      its exercises, and the laws that each states
authors, matching, definitions   the author's letters and conventions, against a model's
settings, judging                one statement against the model, or a changed one
subjects                         a formula held to what its sentence calls it
triage, assumptions              the statements that claim nothing, and what they set
parameters                       definitions that are arguments of the posterior
recalled                         densities that are quoted in letters of their own
second_look, consequences        what to make of one that fails
lead_up                          the earlier prose, which may have changed the model
misreadings, objections          why one that fails may not be wrong, nor one that holds right
displays                         a chain's verdict, on each of the displays that it runs over
marking, credit, checking        one exercise; the formulas that count for marks; the whole document
drafts                           a model for an exercise that was given none
"""

from symbayes.documents.checking import DocumentChecker, DocumentReport
from symbayes.documents.sources import KINDS, Document

__all__ = ["KINDS", "Document", "DocumentChecker", "DocumentReport"]
