------------------------------ MODULE Contract ------------------------------
(***************************************************************************)
(* The Resume Contract, after "Resume Means Resume": one chain of tasks    *)
(* with one gate. An effect and its record are one action here, and forks  *)
(* fire nothing. Protocol.tla drops both simplifications.                  *)
(***************************************************************************)
EXTENDS Naturals, Sequences

CONSTANTS
    Tasks,       \* tasks 1..Tasks run in order, each with one effect
    Gate,        \* the task that waits for an answer
    Values,      \* the possible answers
    MaxAnswers,  \* answers supplied in all: the consumed one, then forks
    MaxCrashes,
    MaxStrays,   \* answers that arrive after the end
    Fault        \* "none", or the one thing that the runtime gets wrong

ASSUME Fault \in {
    "none",
    \* The paper's fault table.
    "restart", "fork-gets-first", "invalid-record", "may-redo", "stray-fires", "restart-sparing-gate",
    \* With "fork-gets-first" and "invalid-record", each of these breaks one property alone.
    "may-rearm", "silent-rebuild", "refire", "second-racer" }

VARIABLES
    next,       \* the task to run next
    fired,      \* per task, how often its effect happened
    log,        \* the stored records
    frontier,   \* the last task whose completion is stored
    waiting,
    consumed,   \* the answers that the gate consumed
    supplied,   \* every answer supplied, in order
    served,     \* the outcome that each of those got
    crashes,
    decisions,  \* what each recovery saw, and what it chose
    strays,
    regressed   \* a task at or below the frontier ran

progress == <<next, fired, log, frontier, regressed>>
answers  == <<consumed, supplied, served>>
recovery == <<crashes, decisions>>
vars     == <<progress, waiting, answers, recovery, strays>>

Outcome(value) == <<"outcome of", value>>
Answered == consumed # <<>>
Max(a, b) == IF a > b THEN a ELSE b

Init ==
    /\ next = 1 /\ fired = [task \in 1..Tasks |-> 0] /\ log = <<>> /\ frontier = 0 /\ regressed = FALSE
    /\ waiting = FALSE /\ consumed = <<>> /\ supplied = <<>> /\ served = <<>>
    /\ crashes = 0 /\ decisions = <<>> /\ strays = 0

Fire(task) == fired' = [fired EXCEPT ![task] = @ + 1]

Spared(task) ==
    \/ Fault = "restart-sparing-gate" /\ task = Gate /\ task <= frontier
    \/ Fault = "silent-rebuild" /\ task <= frontier

Run(task) ==
    /\ IF Spared(task) THEN UNCHANGED fired ELSE Fire(task)
    /\ log' = Append(log, [task |-> task, valid |-> ~(Fault = "invalid-record" /\ task = Tasks)])
    /\ frontier' = Max(frontier, task)
    /\ next' = task + 1

Execute ==
    /\ next <= Tasks /\ ~waiting
    /\ next = Gate => Answered
    /\ Run(next)
    /\ regressed' = (regressed \/ next <= frontier)
    /\ UNCHANGED <<waiting, answers, recovery, strays>>

Interrupt ==
    /\ next = Gate /\ ~waiting /\ ~Answered
    /\ waiting' = TRUE
    /\ UNCHANGED <<progress, answers, recovery, strays>>

Supply(value, outcome) ==
    /\ Len(supplied) < MaxAnswers
    /\ supplied' = Append(supplied, value)
    /\ served' = Append(served, outcome)

Consume(value) ==
    /\ waiting /\ ~Answered
    /\ waiting' = FALSE
    /\ consumed' = <<value>>
    /\ Run(Gate)
    /\ Supply(value, Outcome(value))
    /\ UNCHANGED <<regressed, recovery, strays>>

Fork(value) ==
    /\ Answered
    /\ Supply(value, IF Fault = "fork-gets-first" THEN served[1] ELSE Outcome(value))
    /\ UNCHANGED <<progress, waiting, consumed, recovery, strays>>

Choices ==
    CASE Fault \in {"restart", "restart-sparing-gate", "silent-rebuild"} -> {"restart"}
      [] Fault = "may-redo" -> {"skip", "redo"}
      [] Fault = "may-rearm" /\ Answered -> {"skip", "rearm"}
      [] OTHER -> {"skip"}

Crash ==
    /\ crashes < MaxCrashes /\ next \in 2..Tasks /\ ~waiting
    /\ crashes' = crashes + 1
    /\ \E choice \in Choices :
        /\ decisions' = Append(decisions, [frontier |-> frontier, choice |-> choice])
        /\ next' = CASE choice = "restart" -> 1 [] choice = "redo" -> frontier [] OTHER -> frontier + 1
        /\ waiting' = (choice = "rearm")
    /\ IF Fault = "refire" /\ frontier # Gate THEN Fire(frontier) ELSE UNCHANGED fired
    /\ UNCHANGED <<log, frontier, regressed, answers, strays>>

Stray ==
    /\ next = Tasks + 1 /\ strays < MaxStrays
    /\ strays' = strays + 1
    /\ IF Fault = "stray-fires" THEN Fire(Gate) ELSE UNCHANGED fired
    /\ UNCHANGED <<next, log, frontier, regressed, waiting, answers, recovery>>

\* A gate that "may-rearm" closed again opens on its recorded answer, and fires nothing.
Reopen ==
    /\ waiting /\ Answered
    /\ waiting' = FALSE
    /\ UNCHANGED <<progress, answers, recovery, strays>>

SecondRacer(value) ==
    /\ Fault = "second-racer" /\ Len(consumed) = 1
    /\ consumed' = Append(consumed, value)
    /\ Supply(value, Outcome(value))
    /\ UNCHANGED <<progress, waiting, recovery, strays>>

Advance == Execute \/ Interrupt \/ Reopen \/ \E value \in Values : Consume(value)
Next == Advance \/ Crash \/ Stray \/ \E value \in Values : Fork(value) \/ SecondRacer(value)

Spec == Init /\ [][Next]_vars /\ WF_vars(Advance)

\* Keeps all six invariants by never consuming an answer. Only LV tells it from Spec.
Refuser == Init /\ [][Execute \/ Interrupt \/ Crash]_vars /\ WF_vars(Execute \/ Interrupt)

-----------------------------------------------------------------------------
EO == \A task \in 1..Tasks : fired[task] <= 1
PC == ~regressed
FD == \A i \in DOMAIN supplied : served[i] = Outcome(supplied[i])
CV == \A i \in DOMAIN log : log[i].valid
CO == fired[Gate] <= 1 /\ Len(consumed) <= 1
RD == \A i, j \in DOMAIN decisions :
          decisions[i].frontier = decisions[j].frontier => decisions[i].choice = decisions[j].choice
LV == <>(next = Tasks + 1)
=============================================================================
