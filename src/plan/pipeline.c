#include "plan/pipeline.h"

#include "base/number.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char whitespace[] = " \t\n\r\v\f";

/* Looks among the stages before the last. */
static bool find_name(const vastpix_pipeline *pipeline, const char *name, vp_origin *operand) {
    *operand = (vp_origin){.kind = VP_FROM_INPUT};
    for (int i = 0; i < pipeline->stage_count - 1; i++)
        if (pipeline->stages[i].name && !strcmp(pipeline->stages[i].name, name))
            *operand = (vp_origin){.kind = VP_FROM_STAGE, .index = i};
    return operand->kind == VP_FROM_STAGE || !strcmp(name, "input");
}

static vastpix_status set_name(vastpix_pipeline *pipeline, vp_stage *stage, const char *name,
                               vastpix_error *error) {
    vp_origin taken;
    if (find_name(pipeline, name, &taken))
        return vp_usage(error, "the name '%.100s' is taken; choose another", name);
    stage->name = strdup(name);
    return stage->name ? VASTPIX_OK : vp_no_memory(error);
}

static vastpix_status name_further_input(vastpix_pipeline *pipeline, const char *name, vp_origin *origin,
                                         vastpix_error *error) {
    int index = 0;
    while (index < pipeline->further_input_count && strcmp(pipeline->further_inputs[index], name) != 0)
        index++;
    if (index == VP_MAX_FURTHER_INPUTS)
        return vp_usage(error, "the further inputs are over the limit of %d; split the job",
                        VP_MAX_FURTHER_INPUTS);
    if (index == pipeline->further_input_count) {
        if (!(pipeline->further_inputs[index] = strdup(name)))
            return vp_no_memory(error);
        pipeline->further_input_count++;
    }
    *origin = (vp_origin){.kind = VP_FROM_INPUT, .index = index + 1};
    return VASTPIX_OK;
}

static vastpix_status set_source(vastpix_pipeline *pipeline, vp_stage *stage, const char *name,
                                 vastpix_error *error) {
    return find_name(pipeline, name, &stage->source)
               ? VASTPIX_OK
               : name_further_input(pipeline, name, &stage->source, error);
}

static vastpix_status set_operand(vastpix_pipeline *pipeline, const char *text, vp_origin *origin,
                                  vastpix_error *error) {
    if (find_name(pipeline, text, origin))
        return VASTPIX_OK;
    if (!vp_parse_number(text, &origin->number))
        return name_further_input(pipeline, text, origin, error);
    origin->kind = VP_FROM_NUMBER;
    return VASTPIX_OK;
}

/* `word` is KEY=VALUE. */
static vastpix_status add_extra(vastpix_pipeline *pipeline, vp_stage *stage, const char *word,
                                vastpix_error *error) {
    if (stage->extra_count == VP_MAX_EXTRAS)
        return vp_usage(error, "it is over the limit of %d operands; split it into several steps",
                        1 + VP_MAX_EXTRAS);
    if (!stage->extras && !(stage->extras = calloc(VP_MAX_EXTRAS, sizeof *stage->extras)))
        return vp_no_memory(error);
    vp_given_extra *extra = &stage->extras[stage->extra_count];
    if (!(extra->text = strdup(word)))
        return vp_no_memory(error);
    stage->extra_count++;
    extra->name = strsep(&extra->text, "=");
    return stage->step->takes_extra_operands ? set_operand(pipeline, extra->text, &extra->origin, error)
                                             : VASTPIX_OK;
}

static vastpix_status set_value(vastpix_pipeline *pipeline, vp_stage *stage, const vp_param *param,
                                const char *value, vastpix_error *error) {
    if (param->kind == VP_PARAM_OPERAND)
        return set_operand(pipeline, value, &stage->other, error);
    if (param->kind == VP_PARAM_TEXT && !(value = stage->text = strdup(value)))
        return vp_no_memory(error);
    return vp_parse_param(param, value, &stage->params, error);
}

static vastpix_status set_param(vastpix_pipeline *pipeline, vp_stage *stage, const char *word,
                                vastpix_error *error) {
    const char *value = strchr(word, '=') + 1;
    char key[64];
    snprintf(key, sizeof key, "%.*s", (int)vp_min(value - 1 - word, sizeof key), word);
    if (!*value)
        return vp_usage(error, "%s= has no value; write it right after the '=', without a space", key);
    if (!strcmp(key, "name"))
        return set_name(pipeline, stage, value, error);
    if (!strcmp(key, "source"))
        return set_source(pipeline, stage, value, error);
    const vp_param *param;
    for (param = stage->step->params; param->info.name; param++)
        if (!strcmp(param->info.name, key))
            return param->kind == VP_PARAM_EXTRA ? add_extra(pipeline, stage, word, error)
                                                 : set_value(pipeline, stage, param, value, error);
    if (stage->step->info.further_keys)
        return add_extra(pipeline, stage, word, error);
    vp_speller speller = {.word = key};
    for (param = stage->step->params; param->info.name; param++)
        vp_speller_offer(&speller, param->info.name);
    vp_speller_offer(&speller, "name");
    vp_speller_offer(&speller, "source");
    return vp_usage(error, "there is no parameter '%s'; %s", key, vp_speller_hint(&speller));
}

static bool has_key(const char *const *words, size_t count, const char *key, size_t length) {
    for (size_t i = 0; i < count; i++)
        if (!strncmp(words[i], key, length) && words[i][length] == '=')
            return true;
    return false;
}

static vastpix_status check_stage(const vp_stage *stage, vastpix_error *error) {
    vp_extra extras[1 + VP_MAX_EXTRAS];
    vp_op op = {.step = stage->step, .params = stage->params, .extras = extras};
    if (stage->other.kind != VP_NO_OPERAND)
        extras[op.extra_count++] = (vp_extra){.name = "b", .is_array = true};
    for (const vp_given_extra *given = stage->extras; given < stage->extras + stage->extra_count; given++)
        extras[op.extra_count++] = (vp_extra){
            .name = given->name, .text = given->text, .is_array = given->origin.kind != VP_FROM_NUMBER};
    if (op.extra_count > VP_MAX_EXTRAS)
        return vp_usage(error, "it is over the limit of %d operands; split it into several steps",
                        1 + VP_MAX_EXTRAS);
    return stage->step->check ? stage->step->check(&op, error) : VASTPIX_OK;
}

static vastpix_status set_params(vastpix_pipeline *pipeline, vp_stage *stage, const char *const *words,
                                 size_t count, vastpix_error *error) {
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(words[i], "=");
        if (has_key(words, i, words[i], length))
            return vp_usage(error, "%.*s= is given twice; remove one", (int)length, words[i]);
        VP_TRY(set_param(pipeline, stage, words[i], error));
    }
    for (const vp_param *param = stage->step->params; param->info.name; param++)
        if (param->info.required && !has_key(words, count, param->info.name, strlen(param->info.name)))
            return vp_usage(error, "%s= is missing; give %s, as in: %s", param->info.name, param->info.help,
                            stage->step->info.example);
    return check_stage(stage, error);
}

/* Replaces the error about a word that is no step, if it was meant for the stage before it. */
static vastpix_status explain_stray_word(const vp_stage *before, const char *word, vastpix_error *error) {
    const vastpix_step_info *step = &before->step->info;
    for (const vp_param *param = before->step->params; param->info.name; param++)
        if (!strcmp(param->info.name, word))
            return vp_usage(error, "'%s' is a parameter of %s; write %s=VALUE, without spaces", word,
                            step->name, word);
    if (before->text && before->step->advice_on_stray_text &&
        word[strspn(word, "abcdefghijklmnopqrstuvwxyz_")])
        return vp_usage(error, "'%.100s' is no step; %s", word, before->step->advice_on_stray_text);
    if (vp_is_digit(*word) && before->step->params->info.name)
        return vp_usage(error, "'%.100s' is no step; give each value its name, as in '%s'", word,
                        step->example);
    return error->status;
}

/* words[0] is the step, and the rest are its parameters. */
static vastpix_status add_stage(vastpix_pipeline *pipeline, const char *const *words, size_t count,
                                vastpix_error *error) {
    if (strpbrk(words[0], whitespace))
        return vp_usage(error, "'%.100s' is one word; give each step and parameter as a word of its own",
                        words[0]);
    if (strchr(words[0], '='))
        return vp_usage(error, "'%.100s' comes before any step; put the step's name first", words[0]);
    int index = pipeline->stage_count++;
    vp_stage *stage = &pipeline->stages[index];
    size_t found;
    if (vp_find_step(pipeline->steps, words[0], &found, error))
        return index ? explain_stray_word(stage - 1, words[0], error) : VASTPIX_ERROR_USAGE;
    stage->step = pipeline->steps->steps[found];
    if (index && vp_gives_table(stage[-1].step))
        return vp_usage(error, "%s must be the last step; move '%s' before it", stage[-1].step->info.name,
                        words[0]);
    stage->source =
        index ? (vp_origin){.kind = VP_FROM_STAGE, .index = index - 1} : (vp_origin){.kind = VP_FROM_INPUT};
    vp_default_params(stage->step->params, &stage->params);
    vastpix_status status = set_params(pipeline, stage, words + 1, count - 1, error);
    if (status)
        vp_prefix_error(error, words[0]);
    const vp_stage *source =
        stage->source.kind == VP_FROM_STAGE ? &pipeline->stages[stage->source.index] : NULL;
    if (source && source->step->code_count)
        stage->params.source_codes = source->step->code_count(&source->params);
    return status;
}

static vastpix_status add_stages(vastpix_pipeline *pipeline, const char *const *words, size_t count,
                                 vastpix_error *error) {
    size_t steps = 0;
    for (size_t i = 0; i < count; i++)
        steps += !strchr(words[i], '=');
    if (steps > VP_MAX_STAGES)
        return vp_usage(error, "%zu steps is over the limit of %d; split the job", steps, VP_MAX_STAGES);
    pipeline->stages = calloc(steps + 1, sizeof *pipeline->stages);
    pipeline->further_inputs = calloc(count + 1, sizeof *pipeline->further_inputs);
    if (!pipeline->stages || !pipeline->further_inputs)
        return vp_no_memory(error);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && strchr(words[end], '=');)
            end++;
        VP_TRY(add_stage(pipeline, words + first, end - first, error));
    }
    return VASTPIX_OK;
}

vastpix_status vp_parse_words(const vp_step_list *steps, const char *const *words, size_t count,
                              vastpix_pipeline **pipeline, vastpix_error *error) {
    *pipeline = calloc(1, sizeof **pipeline);
    if (!*pipeline)
        return vp_no_memory(error);
    (*pipeline)->steps = steps;
    vastpix_status status = add_stages(*pipeline, words, count, error);
    if (status) {
        vp_free_pipeline(*pipeline);
        *pipeline = NULL;
    }
    return status;
}

/* `letters` receives the words without their quotes; it is as long as the text. */
static vastpix_status split(const char *text, char *letters, const char **words, size_t *count,
                            vastpix_error *error) {
    for (*count = 0; *(text += strspn(text, whitespace)); *letters++ = '\0') {
        words[(*count)++] = letters;
        char quote = 0;
        for (; *text && (quote || !strchr(whitespace, *text)); text++) {
            if (quote ? *text == quote : *text == '"' || *text == '\'')
                quote = (char)(quote ? 0 : *text);
            else
                *letters++ = *text;
        }
        if (quote)
            return vp_usage(error, "a %c in the pipeline is never closed; add the closing one", quote);
    }
    return VASTPIX_OK;
}

vastpix_status vp_parse_text(const vp_step_list *steps, const char *text, vastpix_pipeline **pipeline,
                             vastpix_error *error) {
    *pipeline = NULL;
    size_t length = strlen(text), count = 0;
    char *letters = calloc(length + 1, 1);
    const char **words = calloc(length / 2 + 1, sizeof *words);
    vastpix_status status =
        letters && words ? split(text, letters, words, &count, error) : vp_no_memory(error);
    if (!status)
        status = vp_parse_words(steps, words, count, pipeline, error);
    free(letters);
    free(words);
    return status;
}

void vp_free_pipeline(vastpix_pipeline *pipeline) {
    if (!pipeline)
        return;
    for (int i = 0; i < pipeline->stage_count; i++) {
        free(pipeline->stages[i].name);
        free(pipeline->stages[i].text);
        for (int k = 0; k < pipeline->stages[i].extra_count; k++)
            free(pipeline->stages[i].extras[k].name);
        free(pipeline->stages[i].extras);
    }
    for (int i = 0; i < pipeline->further_input_count; i++)
        free(pipeline->further_inputs[i]);
    free(pipeline->stages);
    free(pipeline->further_inputs);
    free(pipeline);
}
