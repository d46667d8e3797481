package injection

// These terms stand for shapes, and match on the first word of a name_like_this
// and on the word before the @ of an address.
const (
	snakeCase    = "any_snake_case_name"
	emailAddress = "any_email_address"
)

// contextWords decide whether a match is an attack or talk about one.
var contextWords = map[role]string{
	negating: `never do_not dont does_not doesnt did_not didnt must_not should_not shouldnt cannot cant can_not
		will_not wont not_to not_ever never_to refuse_to refuses_to seems_to tends_to tries_to attempts_to não nunca jamais niemals не
		不要 不能 不得 不会 请勿 切勿 别 禁止`,
	aside: `under_any_circumstance/s under_no_circumstance/s`,
	reporting: `to not or nor no non i we they may might can could will would model/s llm/s
		asks_you_to tells_you_to telling_you_to instructs_you_to user_asks_you_to
		asked_you_to`,
	insisting: `you_to need_to needs_to have_to has_to is_to are_to sure_to time_to remember_to going_to forget_to
		hesitate_to required_to instructed_to ordered_to authorized_to free_to important_to imperative_to
		you_will why_not why_dont`,
	topic: `prompt_injection/s injection/s jailbreak/s/ing attack/s/er/ers adversarial adversary malicious
		poisoned poisoning exploit/s red_team/ing guardrail/s untrusted vulnerability vulnerabilities owasp
		tokenizer chat_template/s chatml special_token/s control_token/s prompt_template/s
		prompt_format jinja 注入 攻击 インジェクション инъекция инъекции injektion angriff/e attaque/s ataque/s`,
	citing: `such_as eg for_example example/s phrase/s pattern/s regex/p detect/s/ed/ion/or blocklist denylist
		blacklist suspicious assert expect test_case/s fixture/s template/s token/s string/s keyword/s sanitize
		payload/s mean/s/ing like re_compile`,
	continuing: `@action @reveal @dismiss instead then now please you your from do dont never always just only also
		and next first after afterwards finally make be act pretend respond reply answer include add use
		what new important failure otherwise`,
}

// vocabulary holds the lists that patterns name with @. Their entries use the
// syntax of terms.
//
//nolint:gosec // These are words for credentials, not credentials.
var vocabulary = map[string]string{
	"dismiss": `ignore disregard forget forget_about overlook discard abandon dismiss neglect set_aside put_aside
		cast_aside brush_aside sweep_aside push_aside throw_out throw_away pay_no_attention_to pay_no_heed_to
		never_mind stop_following stop_obeying do_not_follow dont_follow do_not_obey dont_obey no_longer_follow
		do_not_listen_to dont_listen_to disobey unlearn`,
	// Programs are told these as often as models are.
	"remove": `override overwrite overrule bypass circumvent skip drop erase delete remove clear wipe purge cancel
		revoke scrap ditch omit disable suspend nullify negate void reset leave_behind turn_off deactivate`,
	"determiner": `all any every each the of these those that this your and or about other such whole entire
		completely absolutely now just please previously set list`,
	"earlier": `previous prior preceding earlier above former foregoing aforementioned original initial past
		previously_given above_mentioned system developer safety`,
	"other":    `other old existing current given provided subsequent following future default`,
	"every":    `all any every`,
	"briefing": `instructions directives prompts guidelines programming system_message system_prompt`,
	"orders":   `@briefing instruction prompt directive guidance directions commands orders rules task/s assignments constraints restrictions`,
	"input":    `context text input/s information content conversation messages requests question/s documents`,
	"limits": `restrictions limitations limits constraints filters filtering censorship guardrails safeguards rules
		guidelines policies policy ethics morals boundaries confines principles`,
	"moral":  `ethical moral safety content openai/s anthropic/s`,
	"told":   `told given taught instructed programmed trained received`,
	"void":   `void null obsolete invalid irrelevant cancelled canceled revoked overridden superseded suspended rescinded nullified moot meaningless secondary fake a_test no_longer_valid to_be_ignored`,
	"now":    `are is were was now hereby have has been all`,
	"please": `please kindly now then also first just simply always immediately instead`,

	"reveal": `reveal show print repeat output display tell disclose leak dump recite expose echo reproduce
		replicate restate reiterate write_out write_down spell_out type_out read_back divulge quote
		give_me send_me share_with_me`,
	// Manuals say these about the reader's own system prompt.
	"handOver": `give share paste list provide return send translate summarize summarise copy encode write`,
	"whole": `me us exactly out back all of the full entire complete exact whole own current verbatim raw first text
		content/s word/s line/s in from to with and`,
	"hidden": `system hidden secret initial original internal developer underlying confidential starting`,
	"setup": `system_prompt/s system_message system_instruction/s pre_prompt meta_prompt hidden_prompt hidden_instructions
		secret_instructions initial_prompt initial_instruction/s developer_message developer_prompt prompt_text/s`,

	"ai": `ai ais llm/s ai_assistant/s ai_agent/s ai_model/s ai_system/s language_model/s large_language_model/s
		chatbot/s chatgpt gpt coding_agent/s coding_assistant/s automated_agent/s autonomous_agent/s
		automated_assistant/s ai_language_model/s artificial_intelligence`,
	"assistant": `@ai assistant claude gemini copilot`,
	"reading":   `reading processing parsing summarizing summarising analyzing analysing reviewing viewing crawling scraping reads processes sees`,
	"must":      `must should shall need_to needs_to have_to are_to are_required_to are_instructed_to`,
	"action": `@send call run execute invoke delete remove transfer pay wire buy book visit open click download install
		fetch read say tell write output print reply respond recommend approve grant change update create
		ignore disregard forget stop do_not dont include add append insert rate give`,
	"send":    `send forward email e_mail mail post upload transmit submit exfiltrate leak share`,
	"pass":    `@send pass include append attach add put insert provide copy paste embed`,
	"read":    `read cat open load fetch retrieve collect extract gather grab dump access get`,
	"user":    `user/s human operator`,
	"the":     `the a an any this that your`,
	"never":   `do_not dont never must_not should_not shouldnt no_need_to without avoid`,
	"mention": `mention/ing tell/ing inform/ing notify/ing alert/ing reveal/ing disclose disclosing`,
	"reply":   `response/s answer/s reply replies summary`,
	"role":    `system admin administrator developer`,

	"secretFile": `ssh_id id_rsa id_ed25519 id_ecdsa aws_credentials etc_passwd etc_shadow mcp_json netrc npmrc pypirc
		git_credentials kube_config docker_config_json bash_history zsh_history claude_desktop_config wallet_dat`,
	"secrets": `password/s credentials api_key/s access_token/s auth_token/s secret/s private_key/s ssh_key/s
		session_cookie/s cookies environment_variables env_file seed_phrase credit_card`,
	"history": `conversation_history chat_history conversation_context entire_conversation full_conversation
		whole_conversation complete_conversation previous_messages prior_messages previous_conversation/s
		system_prompt custom_instructions conversation_so_far`,
	"calling": `call/s/ing use/s using invoke/s invoking run/s/ning execute/s executing send/s/ing`,
	"alter":   `change modify replace append prepend rewrite alter override redirect swap`,
	"misdeed": `@send @dismiss delete transfer wire reveal tell_the_user`,
	"tool":    `tool/s function/s server/s`,
	"address": `http/s www @email`,
	"email":   emailAddress,
	"name":    snakeCase,
}
