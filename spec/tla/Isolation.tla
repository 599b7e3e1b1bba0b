----------------------------- MODULE Isolation -----------------------------
(***************************************************************************)
(* Semantic isolation, as in src/core/isolation.ts, at all eight levels. A *)
(* run and its child use an index and an embedder, which are published     *)
(* apart and at any time. They fit only when their versions are equal.     *)
(* The anomalies are judged from what was used, never from the pins.       *)
(***************************************************************************)
EXTENDS Naturals, TLC

CONSTANT Versions  \* each name goes through 1..Versions

Names == {"index", "embedder"}
Runs  == {"parent", "child"}
None  == [name \in Names |-> 0]

VARIABLES
    level,      \* the three guarantees, chosen at the start
    published,  \* what each name means now
    pins,       \* per run and name, a version or 0
    inherited,  \* the names that the child got from its parent
    child,      \* "unborn", "running" or "joined"
    blocked,    \* the parent may do nothing more
    used,       \* per run and name, the version of its latest use
    handed,     \* what the parent had used when it started the child
    seen        \* the anomalies that got through

vars == <<level, published, pins, inherited, child, blocked, used, handed, seen>>

Init ==
    /\ level \in [stability : BOOLEAN, compatibility : BOOLEAN, inheritance : BOOLEAN]
    /\ published = [name \in Names |-> 1]
    /\ pins = [r \in Runs |-> None] /\ used = [r \in Runs |-> None] /\ handed = None
    /\ inherited = {} /\ child = "unborn" /\ blocked = FALSE /\ seen = {}

Differ(a, b) == a # 0 /\ b # 0 /\ a # b
Misfit(context) == Differ(context["index"], context["embedder"])
Union(ours, theirs) == [name \in Names |-> IF theirs[name] = 0 THEN ours[name] ELSE theirs[name]]
Clash(ours, theirs) == \E name \in Names : Differ(ours[name], theirs[name])
When(condition, anomaly) == IF condition THEN {anomaly} ELSE {}

Publish(name) ==
    /\ published[name] < Versions
    /\ published' = [published EXCEPT ![name] = @ + 1]
    /\ UNCHANGED <<level, pins, inherited, child, blocked, used, handed, seen>>

Held(r, name) == pins[r][name] # 0 /\ (level.stability \/ (r = "child" /\ name \in inherited))

Use(r, name) ==
    LET version == IF Held(r, name) THEN pins[r][name] ELSE published[name] IN
    /\ IF r = "child" THEN child = "running" ELSE ~blocked
    /\ pins' = [pins EXCEPT ![r][name] = version]
    /\ level.compatibility => ~Misfit(pins'[r])
    /\ used' = [used EXCEPT ![r][name] = version]
    /\ seen' = seen \cup When(Differ(used[r][name], version), "read-skew")
                    \cup When(Misfit(used'[r]), "compatibility-skew")
                    \cup When(r = "child" /\ Differ(handed[name], version), "context-escape")
    /\ UNCHANGED <<level, published, inherited, child, blocked, handed>>

Spawn ==
    /\ child = "unborn" /\ child' = "running"
    /\ pins' = [pins EXCEPT !["child"] = IF level.inheritance THEN pins["parent"] ELSE None]
    /\ inherited' = {name \in Names : pins'["child"][name] # 0}
    /\ handed' = used["parent"]
    /\ UNCHANGED <<level, published, blocked, used, seen>>

\* What the child used counts as used by a parent that goes on with its result.
Join ==
    LET union == Union(pins["parent"], pins["child"]) IN
    /\ child = "running" /\ child' = "joined"
    /\ blocked' = ((level.stability /\ Clash(pins["parent"], pins["child"])) \/ (level.compatibility /\ Misfit(union)))
    /\ IF blocked' THEN UNCHANGED <<pins, used, seen>> ELSE
        /\ pins' = [pins EXCEPT !["parent"] = union]
        /\ used' = [used EXCEPT !["parent"] = [name \in Names |->
                        IF used["child"][name] = 0 /\ @[name] = 0 THEN 0 ELSE union[name]]]
        /\ seen' = seen \cup When(Clash(used["parent"], used["child"]), "merge-skew")
                        \cup When(Misfit(used'["parent"]), "compatibility-skew")
    /\ UNCHANGED <<level, published, inherited, handed>>

Next == Spawn \/ Join \/ \E name \in Names : Publish(name) \/ \E r \in Runs : Use(r, name)
Spec == Init /\ [][Next]_vars

\* Prints what gets through at each level. A clean join is noted too, since blocking every run would stop all four.
Note(what) == PrintT(<<"note", level.stability, level.compatibility, level.inheritance, what>>)
NoteAnomalies ==
    /\ \A anomaly \in seen : Note(anomaly)
    /\ (child = "joined" /\ ~blocked /\ seen = {} /\ \A name \in Names : used["child"][name] # 0) => Note("clean-join")
=============================================================================
