#include "client/policy/heads.h"

const struct head *heads_choose(const struct spec *spec)
{
    return spec->action.discrete ? &head_categorical : &head_gaussian;
}
