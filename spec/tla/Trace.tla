------------------------------- MODULE Trace -------------------------------
(***************************************************************************)
(* Checks what real processes did against Protocol. A trace lists every    *)
(* record, every call to the provider, every kill and every receipt. Each  *)
(* must be a step of the model; TLC searches for the steps in between that *)
(* cannot be seen from outside. Observed.tla is generated, with `Traces`.  *)
(***************************************************************************)
EXTENDS Protocol, Observed, TLC

VARIABLES
    trace,      \* which trace this behaviour follows
    explained,  \* how many of its events
    told        \* the asks for which a sender heard "accepted"

\* The event's record takes the place in the log that it really has, and nothing else is written.
Appends(e, records) == position' = [position EXCEPT ![e.run] = e.position + records]

Explains(e) ==
    CASE e.is = "intent"   -> \E w \in Workers : Admit(w, e.run, e.op) /\ epoch[e.run] = e.epoch /\ Appends(e, 1)
      [] e.is = "outcome"  -> \E w \in Workers : Record(w, e.run, e.op) /\ ops'[e.run][e.op].phase = e.phase /\ Appends(e, 1)
      [] e.is = "orphan"   -> \E w \in Workers : DoubtOrphan(w, e.run, e.op) /\ Appends(e, 1)
      [] e.is = "no-reply" -> \E w \in Workers : TimeOut(w, e.run, e.op) /\ Appends(e, 1)
      [] e.is = "verdict"  -> \E v \in verdicts :
                                  v.op = e.op /\ v.happened = e.happened /\ v.late = e.late /\ Resolve(v) /\ Appends(e, 1)
      [] e.is = "ask"      -> \E w \in Workers : Ask(w, e.run, e.op) /\ Appends(e, 1)
      [] e.is = "answer"   -> \E c \in Clients : Answer(c) /\ ops'[e.run][e.op].phase = e.value /\ Appends(e, 1)
      [] e.is = "fork"     -> Fork(e.op, e.value) /\ Appends(e, 2)
      [] e.is = "end"      -> \E w \in Workers : Finish(w, e.run) /\ Appends(e, 1)
      [] e.is = "call"     -> Call(e.worker, e.run, e.op) /\ (fired' # fired) = e.fires
      [] e.is = "decline"  -> Decline(e.worker, e.run, e.op)
      [] e.is = "exit"     -> Crash(e.worker)
      [] e.is = "epochs"   -> epoch = e.epochs /\ UNCHANGED vars
      [] e.is = "fork-refused" -> ~Forkable(e.op) /\ UNCHANGED vars
      [] e.is = "receipt"  ->
            /\ CASE e.outcome = "accepted"  -> accepted[e.run][e.op] = <<e.value>> /\ <<e.run, e.op>> \notin told
                 [] e.outcome = "duplicate" -> Phase(e.run, e.op) = e.value
                 [] e.outcome = "conflict"  -> Phase(e.run, e.op) \in Values \ {e.value}
            /\ UNCHANGED vars
      [] e.is = "over"     ->
            /\ \A r \in Runs : status[r] \in {"absent", "ended"}
            /\ \A r \in Runs, a \in Asks : accepted[r][a] # <<>> => <<r, a>> \in told
            /\ UNCHANGED vars

\* `e.epochs` are the epochs that the store showed next, so no unseen step goes past them.
Unseen(e) ==
    /\ \/ \E r \in Runs :
            \/ Expire(r) \/ Freeze(r)
            \/ \E w \in Workers :
                \/ Claim(w, r) \/ Park(w, r) \/ StandDown(w, r)
                \/ \E op \in Effects : Abandon(w, r, op) \/ ReportLate(w, r, op)
       \/ e.is = "verdict" /\ Investigate(e.run, e.op)
       \/ e.is = "answer" /\ \E c \in Clients : Decide(c, e.run, e.op, e.value)
    /\ \A r \in Runs : epoch'[r] <= e.epochs[r]

Follow ==
    /\ explained < Len(Traces[trace]) /\ UNCHANGED trace
    /\ LET e == Traces[trace][explained + 1] IN
        \/ Unseen(e) /\ UNCHANGED <<explained, told>>
        \/ /\ Explains(e) /\ explained' = explained + 1
           /\ told' = IF e.is = "fork" \/ (e.is = "receipt" /\ e.outcome = "accepted")
                      THEN told \cup {<<e.run, e.op>>} ELSE told
           /\ PrintT(<<"note", trace, explained + 1>>)

TraceSpec ==
    Init /\ trace \in DOMAIN Traces /\ explained = 0 /\ told = {} /\ [][Follow]_<<vars, trace, explained, told>>

\* Faults are not rationed here, so their number need not tell states apart.
TraceView == <<log, lease, workers, clients, verdicts, provider, trace, explained, told>>
=============================================================================
