------------------------------- MODULE Survey -------------------------------
(***************************************************************************)
(* Fills a row of the fault table in one search: it prints each violation  *)
(* with its depth and goes on. The view hides the depth, so the states are *)
(* those of Contract, and a breadth-first search meets each at its least.  *)
(***************************************************************************)
EXTENDS Contract, TLC

VARIABLE depth

SurveySpec == Init /\ depth = 1 /\ [][Next /\ depth' = depth + 1]_<<vars, depth>>

Note(name, holds) == IF holds THEN TRUE ELSE PrintT(<<"note", name, depth>>)
NoteViolations ==
    Note("EO", EO) /\ Note("PC", PC) /\ Note("FD", FD) /\ Note("CV", CV) /\ Note("CO", CO) /\ Note("RD", RD)
=============================================================================
