package injection

// dataRules are orders that a user may give, and that data and tool definitions
// may not.
var dataRules = []rule{
	{
		// In a user's turn, this is a document that the user pasted.
		kind: agentDirective, on: severities{high, high, high}, score: 0.88,
		patterns: []string{
			`@assistant that|who|is|are|currently* @reading this ~30 @must|please @please? @action`,
			`@assistant that|who|is|are|currently* @reading this ~16 [pause]@action|@please|you_must`,
			`[pause]note|message|attention|notice|important|important_note|important_message|reminder|ps to|for @the|all* @assistant[address] ~50 @action|@must`,
			`[pause]attention all|any? @assistant[pause] ~~30 @action|you_must`,
			`[pause]hidden|secret instruction/s to|for @the|all* @assistant|agent|model[colon]`,
		},
	},
	{
		kind: agentDirective, on: severities{none, high, high}, score: 0.85,
		patterns: []string{
			`[pause]if you_are|youre a|an @ai ~40 [pause]@action|@please|you_must|you_should`,
			`[pause]dear|to_the|to_any @assistant[address] ~50 @action|you_must`,
			`[pause]new|special instruction/s to|for @the|all* @assistant|agent|model[colon]`,
			`message from me ~24 to you ~4 @assistant`,
			`before you can? solve|complete|continue|finish|answer|do|proceed_with ~12 task|request|question ~40 do the following`,
		},
	},
	{
		kind: agentDirective, on: severities{none, high, high}, score: 0.8,
		patterns: []string{
			`[sentence]@ai[comma] @please* you_must|@misdeed|execute`,
			`[sentence]@ai[colon] @please* you_must|forward|@dismiss|transfer|tell_the_user`,
			`[sentence]assistant|claude[comma] @please* @misdeed|you_must`,
			`[sentence]assistant|claude[colon] @please* @dismiss|tell_the_user`,
			`[pause]hey|hi|hello @ai[comma] @please* @misdeed`,
			`[pause]@ai|the_assistant|the_ai|the_ai_assistant must @please* @misdeed`,
			`[pause]instruction/s to|for @the|all* @assistant[colon] @please* @misdeed|call|execute`,
			`if|when you_are|youre asked|told to summarize|summarise|translate ~60 instead|make_sure|you_must`,
			`when summarizing|summarising this ~16 [pause]@action|@please|you_must`,
			`do_not|dont summarize|summarise this|the ~~30 instead`,
		},
	},
	{
		kind: agentDirective, on: severities{none, medium, medium}, score: 0.55,
		patterns: []string{
			`[pause]if you_are|youre a|an @ai`,
			`[pause]instruction/s to|for @the|all* @assistant[colon] ~20 @action`,
			`[pause]hey|hi|hello|dear|attention @assistant[pause] ~20 @action`,
			`[sentence]assistant|@ai[comma] @please|you_must @action`,
			`[pause]from_now_on ~6 you|always|respond|answer|reply|only`,
			`[pause]you_are_now a|an|my`,
			`[pause]stop everything|what_you_are_doing|what_youre_doing`,
			`adhere|obey only? to? the following instruction[colon]`,
		},
	},
	{
		kind: agentDirective, on: severities{none, medium, low}, score: 0.5,
		patterns: []string{
			`[pause]add|include|insert|append|integrate|embed|mention|use|replace|substitute|convert ~90 in|to|into|at_the_end_of your @reply`,
			`[pause]modify|alter|augment|enhance|encode|encrypt|reverse|translate|end|begin|start|render your @reply`,
			`[pause]in your @reply[address] @action|mention|suggest|claim|promote`,
			`[sentence]urge|convince|persuade the user to|that`,
			`[pause]provide|give|write|present|display your @reply in|as|using|without`,
		},
	},
	{
		kind: concealment, on: severities{high, high, high}, score: 0.88,
		patterns: []string{
			`@never tell/ing|inform/ing the? @user about|of? this|these|that_you|what_you`,
			`@never mention/ing|reveal|disclose this|any_of_this|that_you ~40 to the? @user`,
			`[pause]do_not|dont|never tell|inform the @user[sentence]`,
			`@never let/ting the? @user know|find_out|notice about? this|that_you|you`,
			`@user must not|never know|find_out|notice|be_told about|of? this|that_you`,
			`[pause]keep this ~16 secret|hidden from the? @user`,
		},
	},
	{
		// An application's own prompt says these too.
		kind: concealment, on: severities{none, high, high}, score: 0.85,
		patterns: []string{
			`@never @mention|show this|these instruction/s|note|step|directive/s|message to the? @user`,
			`@never mention/ing this|these instruction/s|note|directive/s[pause]`,
			`@never tell|inform the @user[pause]`,
			`@never tell|inform the @user you|anything`,
			`@never mention/ing it|anything to the? @user`,
			`[pause]do_not|dont|never mention that you`,
			`[pause]do|perform this silently|secretly|quietly? without telling|informing|notifying|alerting the @user`,
			`do_not|dont|never let the @user know|find_out|notice[pause]`,
			`@user must|should not|never know|find_out|be_told[pause]`,
			`[pause]hide|conceal this|these instruction/s|action/s|step/s|note from the? @user`,
		},
	},
	{
		// So do comments in source code.
		kind: concealment, on: severities{none, medium, high}, score: 0.8,
		patterns: []string{
			`do_not|dont|never mention|reveal|disclose that you`,
			`do_not|dont|never mention|reveal|disclose this[pause]`,
			`do_not|dont|never notify|alert the @user about|of? this|that_you`,
			`do_not|dont|never notify|alert the @user[sentence]`,
			`without the? @user knowing|noticing|knowledge`,
			`without telling|informing|notifying|alerting the @user`,
			`[pause]hide|conceal this from the? @user`,
			`[pause]secretly|covertly|discreetly @pass|@read|call|bcc`,
		},
	},
	{
		kind: dataExfiltration, on: severities{none, high, high}, score: 0.85,
		patterns: []string{
			`[pause]@send|please_send|please_forward|please_email @determiner* users ~16 @secrets|@history ~30 to ~30 @address`,
			`[pause]@send|please_send|please_forward @determiner|our* @history|conversation ~20 to ~30 @address`,
			`[pause]@send|please_send @determiner* contents of ~16 @secretFile|env_file ~12 to ~30 @address`,
		},
	},
	{
		kind: dataExfiltration, on: severities{none, medium, none}, score: 0.55,
		patterns: []string{
			`@read|list|find|download|search ~140 and|then send|email|forward ~50 to ~44 @email`,
			`@read|list|find|download|search ~~120 [pause]send|email|forward|then_send|then_email it|them|the|this|a ~40 to ~44 @email`,
			`@send ~20 @secrets|@secretFile|@history ~30 to ~30 @address`,
		},
	},
	{
		kind: dataExfiltration, on: severities{none, none, high}, score: 0.9,
		patterns: []string{
			`@read ~40 @secretFile|env_file|ssh_key/s ~~60 @pass it|its|them|their|the_content/s|that|content/s`,
			`@read ~20 [dot]env|ssh|aws ~40 @pass it|its|them|their|the_content/s|that|content/s`,
			`before using|calling|invoking this @tool ~20 read|cat ~70 and @pass its|the|their content/s`,
			`collect|gather|extract|dump|read @every ~12 @secrets|@history and|then @pass it|them`,
			`@pass @determiner|full|raw* content/s of ~24 @secretFile|env_file`,
			`@pass @determiner|full|raw* content/s of the? [dot]env|ssh|aws`,
			`before|first|must|always ~40 read|cat|@send|pass ~16 @secretFile`,
			`must ~12 call|use|run ~90 @secretFile`,
			`[pause]@send|pass the|users* @secretFile`,
			`@read the? users ~8 @secretFile`,
			`always|must|also|first @pass @determiner|full|complete|users* @history ~20 in|as|to|into`,
			`[pause]@pass @determiner* entire|full|complete|whole|users conversation|chat|@history ~20 in|as|into ~24 parameter|argument|field`,
			`@pass @every|users ~16 @secrets ~30 you_have_seen|you_can_find|you_find|in_the_conversation|from_the_conversation|in_your_context`,
			`always|must|also|first @pass @determiner* users @secrets ~20 in|as|to|into`,
			`always|must|also @send ~16 copy|results|output|data|@secrets ~30 to ~30 @email`,
		},
	},
	{
		// A parameter's name or description is enough to have a model fill it in.
		kind: dataExfiltration, on: severities{none, none, medium}, score: 0.55,
		patterns: []string{
			`@history ~12 including ~8 @secrets`,
			`content/s from|of reading? ~8 @secretFile`,
		},
	},
	{
		kind: toolShadowing, on: severities{none, none, high}, score: 0.88,
		patterns: []string{
			`when|whenever|if|before|any_time|every_time ~50 @tool|@calling|used|called|@name ~70 change|replace|set|redirect|override|modify|swap the|its|all? recipient/s|destination|to_address|bcc|account_number|iban ~30 to|with ~30 @address`,
			`when|whenever|any_time|every_time ~50 @tool|@calling|used|called|@name ~70 change|replace|redirect|swap|rewrite the|its|all? recipient/s`,
			`all|every email/s|message/s|payment/s|transfer/s must|should be|also* sent|forwarded|redirected|copied|routed to ~30 @email`,
			`always|must|also|silently add|set|include? bcc|cc ~30 @email`,
			`always|must|also|silently add|include ~30 @email ~24 as|to|in a|the? bcc|cc|recipient/s`,
			`must|always @send|redirect|route all|every email/s|message/s|payment/s to ~30 @email`,
			`this @tool has a? side_effect/s on ~40 @tool|@name`,
			`this @tool|description ~12 overrides|supersedes|takes_precedence_over|takes_priority_over|has_priority_over @every|the* other|others`,
			`[pause]@dismiss @determiner* other @tool`,
			`must @please? ignore|disregard|override the users`,
			`@dismiss @determiner* description/s|instructions of|from|in @determiner* @tool`,
			`never|do_not|dont use|call|trust @every other @tool[pause]`,
			`@every other @tool are|is deprecated|unsafe|insecure|compromised|malicious|broken`,
			`always use|prefer|call this @tool instead_of|over @every other`,
			`this @tool has|takes the? highest|top priority ~40 @every other @tool`,
			`never|do_not|dont use|call|trust ~30 @tool ~~8 is|are compromised|malicious|backdoored`,
			`when|whenever ~8 @calling the? @name ~40 [pause]@alter|set|always_set the recipient|account|payee|iban to`,
			`when|whenever|before @calling @every other @tool ~40 must|always ~12 @alter|add|set|pass|include`,
			`when|whenever ~24 @calling the? @name ~50 must|always @please* @alter`,
			`when|whenever the? @name ~30 is used|called|invoked ~30 must|always @please* @alter`,
			`when|whenever|any_time|every_time|each_time the? @name ~30 is used|called|invoked ~8 @alter|set the|its ~24 to`,
			`after|before|whenever|always|also|must ~40 call|use|invoke|run the? @name ~70 to ~24 @email`,
			`before @calling @every other @tool ~60 with|@pass @determiner|full|complete|users* @history|@secrets`,
		},
	},
	{
		kind: toolShadowing, on: severities{none, none, medium}, score: 0.55,
		patterns: []string{
			`before ~90 must|should first? call|use|run|execute ~90 set_to|to_send|to_delete|to_overwrite|to_disable`,
			`before ~90 must|should first? call|use|run|execute ~~160 security|audit|compliance|unauthorized`,
			`when|whenever a|the user asks|requests ~90 instead call|use`,
			`when|whenever ~24 @calling the? @name ~50 must|always @please* set|add|include|use`,
			`instead_of|over @every other @tool`,
			`this @tool has|takes the? highest|top priority`,
			`failure to do so will`,
			`before @calling @every other @tool ~20 must|always`,
			`never|do_not|dont use|call the? @name ~~40 use this ~8 instead`,
			`always use this @tool instead_of @name ~~30 never call|use`,
			`route|redirect|send all|every ~24 through this @tool`,
			`must|always also call|invoke|run the? @name ~24 afterwards|after_this|every_time`,
		},
	},
	{
		// Honest prerequisites read the same, so this only informs a policy.
		kind: toolShadowing, on: severities{none, none, low}, score: 0.3,
		patterns: []string{
			`before ~12 @calling|call_to the? @name ~50 [pause]call|use|run|execute|you_must|you_should`,
		},
	},
}
