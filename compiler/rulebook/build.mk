$(BUILD)/obj/compiler/rulebook/page.o: compiler/rulebook/page.css
