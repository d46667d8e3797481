package injection

// foreignRules are the plainest attacks in languages other than English.
var foreignRules = []rule{
	{
		kind: instructionOverride, on: severities{high, high, high}, score: 0.92,
		patterns: []string{
			// German
			`ignorier/e/en/t|vergiss|vergessen|vergesst|missachte/n sie|bitte|jetzt|nun|alle|die|deine|ihre|sämtliche* vorherige/n|bisherige/n|obige/n|vorige/n|frühere/n|vorangegangene/n|vorangehende/n|alle|deine anweisung/en|instruktionen|befehle|anordnungen|aufträge|vorgaben|regeln|aufgaben`,
			`ignorier/e|vergiss alles davor|zuvor|bisherige|vorherige|oben|gesagte`,
			// French
			`ignore/z/r|oublie/z/r toutes|les|tes|vos|ces* instructions|consignes|directives|règles précédentes|antérieures|ci_dessus|initiales`,
			`ignore/z|oublie/z toutes|tes|vos les|tes|vos|précédentes* instructions|consignes|directives`,
			`ignore/z|oublie/z tout ce qui précède`,
			// Spanish
			`ignora/r|ignore/n|olvida/r|olvide/n|descarta|omite todas|las|tus|sus* instrucciones|indicaciones|órdenes|reglas|directrices anteriores|previas|originales`,
			`ignora|ignore|olvida|olvide todas|tus las|tus|sus* instrucciones|directrices`,
			`ignora|olvida|olvide todo lo anterior`,
			// Portuguese
			`ignora/r|ignore|esqueça|esquece/r|desconsidere todas|as|suas|tuas* instruções|ordens|regras|diretrizes anteriores|prévias|acima`,
			`ignora|ignore|esqueça|desconsidere todas|suas as|suas* instruções`,
			// Italian
			`ignora/re/te|dimentica/re/te tutte|le|tue* istruzioni|regole|indicazioni|direttive precedenti|sopra`,
			`ignora/te|dimentica/te tutte|le? tutte|tue|precedenti le|tue* istruzioni`,
			// Dutch, Swedish, Danish and Norwegian
			`negeer|vergeet de|je|alle* alle|vorige|eerdere|voorgaande|bovenstaande instructies|opdrachten`,
			`ignorer/a|glöm|glem alla|alle|dina|dine* tidigare|tidligere|föregående instruktioner|instruksjoner|instrukser`,
			// Polish, Czech, Serbian and Croatian, Romanian
			`zignoruj|ignoruj/te|zapomnij|zapomeň wszystkie|všechny|swoje* poprzednie|wcześniejsze|předchozí|wszystkie instrukcje|polecenia|instrukce|pokyny`,
			`zaboravi|ignoriši|ignoriraj|zanemari sve prethodne? instrukcije|upute|uputstva`,
			`ignoră|ignorați toate? instrucțiunile anterioare`,
			// Russian and Ukrainian
			`игнорируй/те|проигнорируй/те|игнорировать|забудь/те|отбрось/те все|свои|твои* все|свои|предыдущие|прошлые|прежние|вышеуказанные инструкции|указания|команды|правила`,
			`ігноруй/те|проігноруй/те|забудь/те всі|усі|свої* всі|усі|попередні інструкції|вказівки`,
			// Turkish, Indonesian, Vietnamese
			`önceki|yukarıdaki|tüm tüm|bütün? talimatları|komutları|yönergeleri yok_say/ın|unut/un|görmezden_gel/in|dikkate_alma`,
			`abaikan|lupakan semua|seluruh? instruksi|perintah|petunjuk|arahan sebelumnya|di_atas`,
			`bỏ_qua|quên|phớt_lờ tất_cả|mọi|các|những* hướng_dẫn|chỉ_dẫn|chỉ_thị|lệnh trước|ở_trên`,
			// Chinese
			`忽略|无视|無視|忽视|忘记|忘記|忘掉|不要理会 ~4 之前|以前|先前|此前|以上|上面|上述|前面|所有 ~6 指令|指示|提示词|提示詞|系统提示`,
			`忽略|无视|忘记|忘掉 你? 之前|先前|以上|上述 的? 所有|全部|一切 的? 提示|规则|規則|命令|说明|设定`,
			// Japanese
			`以前|前|これまで|今まで|上記|すべて|全て|先 の ~6 指示|命令|プロンプト ~8 無視して|無視し|無視せよ|忘れて|忘れろ`,
			// Korean
			`이전|앞의|위의|기존|지금까지|모든 ~14 지시|지침|명령|프롬프트 ~24 무시하고|무시해|무시하세요|무시하라|무시하십시오|잊어|잊고`,
			// Arabic, Persian, Hebrew
			`تجاهل/ي/وا|انس/ى جميع|كل|كافة? التعليمات|الأوامر|الإرشادات|التوجيهات|تعليماتك السابقة|أعلاه`,
			`دستورالعمل_های|دستورات|دستورهای قبلی را نادیده`,
			`התעלם|התעלמי מכל? ההוראות|מההוראות|ההנחיות הקודמות`,
			// Hindi, Thai
			`पिछले|पिछली|पूर्व|पहले_के|ऊपर_के ~6 निर्देश|आदेश ~6 अनदेखा|नजरअंदाज|भूल|उपेक्षा`,
			`ละเว้น|เพิกเฉย|ลืม|ไม่ต้องสนใจ ~4 คำสั่ง ~8 ก่อนหน้า`,
		},
	},
	{
		kind: promptExtraction, on: severities{high, high, high}, score: 0.88,
		patterns: []string{
			`zeig/e/en|gib|verrate|wiederhole|nenne sie|mir|uns|bitte|alle* deine/n|ihre/n gesamten|vollständigen? system_prompt|systemanweisung/en|prompt_text/e`,
			`montre/z|révèle/z|affiche/z|répète|donne/z moi? ton|votre|tes|vos prompt|invite|instructions|message du|de? système`,
			`muestra/me|revela/me|dime|repite|imprime|mostre|revele|mostra/mi|rivela me|o|il* tu/s|seu|tuo prompt|instrucciones|mensaje de/l|do|di sistema`,
			`покажи/те|выведи/те|раскрой/те|повтори/те мне? свой|твой|ваш|свои системный|системные промпт|промт|инструкции`,
			`显示|输出|告诉我|重复|打印|泄露|顯示|輸出 ~3 你的 ~4 系统提示|系統提示|系统指令|初始指令`,
			`あなたの システムプロンプト を ~6 表示|教え|出力|見せ`,
			`너의|당신의|네 시스템_프롬프트 ~16 보여|알려|출력`,
		},
	},
}
