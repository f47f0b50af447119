$(BUILD)/obj/runtime/certify/page/page.o: runtime/certify/page/page.css
