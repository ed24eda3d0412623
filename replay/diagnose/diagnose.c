/* Weighs the survey's answers against the findings. */
#include "replay/diagnose/diagnose.h"

#include "replay/diagnose/survey.h"

#define SET_COUNT DEFECT_BIT(DEFECT_COUNT)
#define BLIND DEFECT_BIT(DEFECT_IGNORE_PREFERENCE)
#define UNRANKED_VICTIMS DEFECT_BIT(DEFECT_UNRANKED_PREEMPTION)

/* Under another policy, one or two bad choices can look like ours by chance. */
enum { FEWEST_BAD_CHOICES = 3 };

typedef struct Inquiry {
    Survey survey;
    const CheckResult *checked;
    const Names *names;
    Diagnosis *diagnosis;
} Inquiry;

static bool gives_same_gpus(const Trial *trial, DefectSet defects) {
    return trial->reproduced >> variant_of(defects) & 1;
}

static DefectSet lease_fault_of(const Trial *trial) {
    return trial->brief ? 0 : trial->shows & LEASE_DEFECTS;
}

static bool is_correct(const Trial *trial) {
    return trial->reproduced >> VARIANT_CORRECT & 1 && !lease_fault_of(trial);
}

/* The same GPUs, and the same done to the lease table. */
static bool does_the_same(const Trial *trial, DefectSet defects) {
    DefectSet lease_shown = lease_fault_of(trial);
    return gives_same_gpus(trial, defects) &&
           (lease_shown ? defects & lease_shown && (defects & LEASE_DEFECTS) != LEASE_DEFECTS
                        : !(defects & LEASE_DEFECTS & trial->refutes));
}

static const Trial *trial_of(const Inquiry *inquiry, Party party) {
    return survey_find(&inquiry->survey, &inquiry->survey.trial_of_run, party);
}

static DefectSet shown_by(const Trial *trial) {
    return trial ? trial->shows : 0;
}

/* The decision that a finding is about, or NULL. */
static const Trial *trial_behind(const Inquiry *inquiry, const Finding *finding) {
    if (finding->party_count == 0)
        return NULL;
    if (finding->check == CHECK_LEAKED_LEASE)
        return survey_find(&inquiry->survey, &inquiry->survey.trial_of_victim, finding->parties[0]);
    return trial_of(
        inquiry,
        finding->parties[finding->check == CHECK_WRONG_VICTIM ? finding->party_count - 1 : 0]);
}

/* Every holder must have been invisible for the GPU to look free. */
static DefectSet hiding_the_holders(const Inquiry *inquiry, const Finding *finding) {
    DefectSet defects = 0;
    for (size_t i = 1; i < finding->party_count; i++) {
        DefectSet hiding = shown_by(trial_of(inquiry, finding->parties[i])) & LEASE_DEFECTS;
        if (!hiding)
            return 0;
        defects |= hiding;
    }
    return defects;
}

static DefectSet behind_bad_choice(const Inquiry *inquiry, const Finding *finding,
                                   const Trial *trial, DefectSet defects) {
    bool by_tier = finding->check == CHECK_PREFERENCE_VIOLATION ||
                   slice_is(names_slice(inquiry->names, finding->cause), "preferred-gpu");
    DefectSet possible =
        (by_tier ? BLIND : 0) | (finding->check == CHECK_WRONG_VICTIM ? UNRANKED_VICTIMS : 0);
    if (inquiry->diagnosis->likeness == POLICY_OURS)
        return trial && gives_same_gpus(trial, defects) ? possible : 0;
    return possible & shown_by(trial);
}

/* Those of `defects` that bring the finding about. */
static DefectSet causes_of(const Inquiry *inquiry, const Finding *finding, DefectSet defects) {
    const Trial *trial = trial_behind(inquiry, finding);
    switch (finding->check) {
    case CHECK_DOUBLE_ALLOCATION:
        return defects & hiding_the_holders(inquiry, finding);
    case CHECK_MISSING_LEASE:
        return defects & shown_by(trial) & LEASE_DEFECTS;
    case CHECK_LEAKED_LEASE:
        return defects & shown_by(trial) & DEFECT_BIT(DEFECT_LEASE_NOT_UPDATED);
    case CHECK_MEMORY_OVERCOMMIT:
        return finding->gpu ? 0
                            : defects & shown_by(trial) & DEFECT_BIT(DEFECT_MEMORY_NOT_RESERVED);
    case CHECK_PREFERENCE_VIOLATION:
    case CHECK_WRONG_VICTIM:
        return defects & behind_bad_choice(inquiry, finding, trial, defects);
    default:
        return 0;
    }
}

static DefectSet with_findings(const Inquiry *inquiry, DefectSet defects) {
    DefectSet found = 0;
    VEC_EACH (finding, &inquiry->checked->findings) {
        if (found == defects)
            break;
        found |= causes_of(inquiry, finding, defects);
    }
    return found;
}

/* Under our policy: the smallest set that does the most. A defect with no finding of its own may be
 * only a difference of policy, so it needs a perfect match and a fault beside it. */
static DefectSet best_set(const Inquiry *inquiry, const uint64_t *scores) {
    const Diagnosis *diagnosis = inquiry->diagnosis;
    DefectSet best = 0;
    uint64_t most = 0;
    VEC_EACH (trial, &inquiry->survey.trials)
        most += is_correct(trial);
    most = MAX(most, scores[0]);
    for (int size = 1; size <= DEFECT_COUNT; size++)
        for (DefectSet set = 1; set < SET_COUNT; set++) {
            if (__builtin_popcount(set) != size || scores[set] <= most)
                continue;
            DefectSet found = with_findings(inquiry, set);
            if (found == set || (found && scores[set] == diagnosis->compared)) {
                best = set;
                most = scores[set];
            }
        }
    return best;
}

static uint64_t count_refutations(const Inquiry *inquiry, DefectSet defect) {
    uint64_t count = 0;
    VEC_EACH (trial, &inquiry->survey.trials)
        count += (trial->refutes & defect) != 0;
    return count;
}

static bool is_proof(const Inquiry *inquiry, const Finding *finding, DefectSet defect) {
    const CheckSet consequences =
        CHECK_BIT(CHECK_DOUBLE_ALLOCATION) | CHECK_BIT(CHECK_LEAKED_LEASE);
    /* What fits both lease defects counts for the plainer one. */
    bool ambiguous = defect == DEFECT_BIT(DEFECT_LEASE_NOT_UPDATED) &&
                     causes_of(inquiry, finding, DEFECT_BIT(DEFECT_LEASE_NOT_WRITTEN));
    return finding->proven && !(CHECK_BIT(finding->check) & consequences) && !ambiguous &&
           causes_of(inquiry, finding, defect);
}

/* Under another policy: a defect whose proven findings far outnumber the decisions against it. */
static DefectSet sift(const Inquiry *inquiry) {
    DefectSet named = 0;
    for (DefectSet defect = 1; defect < SET_COUNT; defect <<= 1) {
        uint64_t proofs = 0;
        VEC_EACH (finding, &inquiry->checked->findings)
            proofs += is_proof(inquiry, finding, defect);
        if (proofs >= (defect & (BLIND | UNRANKED_VICTIMS) ? FEWEST_BAD_CHOICES : 1) &&
            proofs > 2 * count_refutations(inquiry, defect))
            named |= defect;
    }
    return named;
}

static const Trial *first_to_show(const Inquiry *inquiry, DefectSet defect) {
    DefectSet defects = inquiry->diagnosis->defects;
    if (inquiry->diagnosis->likeness == POLICY_OURS)
        VEC_EACH (trial, &inquiry->survey.trials)
            if (does_the_same(trial, defects) && !does_the_same(trial, defects & ~defect))
                return trial;
    VEC_EACH (finding, &inquiry->checked->findings)
        if (finding->check != CHECK_DOUBLE_ALLOCATION &&
            causes_of(inquiry, finding, defects) & defect)
            return trial_behind(inquiry, finding);
    return NULL;
}

static void conclude(const Inquiry *inquiry) {
    Diagnosis *diagnosis = inquiry->diagnosis;
    for (int defect = 0; defect < DEFECT_COUNT; defect++) {
        DefectSet bit = DEFECT_BIT(defect);
        const Trial *trial = diagnosis->defects & bit ? first_to_show(inquiry, bit) : NULL;
        if (trial)
            diagnosis->giveaways[defect] =
                (Giveaway){trial->time, trial->ref, trial->party, trial->place,
                           trial->instead[variant_of(diagnosis->defects & ~bit)]};
        else
            diagnosis->defects &= ~bit;
    }
    VEC_EACH (finding, &inquiry->checked->findings) {
        DefectSet causes = causes_of(inquiry, finding, diagnosis->defects);
        vec_push(&diagnosis->causes, causes);
        for (DefectSet other = 1; !causes && other < SET_COUNT; other <<= 1)
            diagnosis->hints |= causes_of(inquiry, finding, diagnosis->defects | other);
    }
    diagnosis->hints &= ~diagnosis->defects;
    diagnosis->reproduced = diagnosis->defects ? 0 : diagnosis->reproduced_by_correct;
    VEC_EACH (trial, &inquiry->survey.trials)
        diagnosis->reproduced += diagnosis->defects && gives_same_gpus(trial, diagnosis->defects);
}

void diagnose(Diagnosis *diagnosis, const Case *the_case) {
    Inquiry inquiry = {
        .checked = &the_case->checked, .names = &the_case->names, .diagnosis = diagnosis};
    survey_take(&inquiry.survey, &the_case->history, &the_case->checker.policy);
    *diagnosis = (Diagnosis){.decisions = inquiry.survey.trials.count};
    uint64_t scores[SET_COUNT] = {0};
    VEC_EACH (trial, &inquiry.survey.trials) {
        diagnosis->compared += trial->comparable;
        diagnosis->reproduced_by_correct += trial->reproduced >> VARIANT_CORRECT & 1;
        for (DefectSet set = 0; set < SET_COUNT; set++)
            scores[set] += does_the_same(trial, set);
    }
    uint64_t most = diagnosis->reproduced_by_correct;
    for (DefectSet set = 0; set < SET_COUNT; set++)
        most = MAX(most, scores[set]);
    bool alike = !inquiry.survey.foreign && most * 100 >= diagnosis->compared * OUR_POLICY_PERCENT;
    diagnosis->likeness = !diagnosis->compared ? POLICY_UNKNOWN
                          : alike              ? POLICY_OURS
                                               : POLICY_DIFFERENT;
    diagnosis->defects =
        diagnosis->likeness == POLICY_OURS ? best_set(&inquiry, scores) : sift(&inquiry);
    conclude(&inquiry);
    survey_free(&inquiry.survey);
}

DefectSet diagnose_defects(const Case *the_case) {
    Diagnosis diagnosis;
    diagnose(&diagnosis, the_case);
    diagnosis_free(&diagnosis);
    return diagnosis.defects;
}

void diagnosis_free(Diagnosis *diagnosis) {
    vec_free(&diagnosis->causes);
}
